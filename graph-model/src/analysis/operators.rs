//! PyTorch's operators, and the arithmetic and memory traffic that their shapes imply.

use crate::model::{Graph, NodeDeclaration};
use std::collections::BTreeMap;
use trace_log::labels::{MODULE, OPERATOR, OPERATOR_CALL, SHAPES, TYPES};

/// One of an operator's input tensors.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor<'a> {
    pub shape: Vec<u64>,
    pub element: &'a str,
}

impl Tensor<'_> {
    fn bytes_of(&self, elements: f64) -> Option<f64> {
        let digits =
            self.element.split(|letter: char| !letter.is_ascii_digit()).find(|own| !own.is_empty());
        Some(elements * digits?.parse::<f64>().ok()? / 8.0)
    }

    fn bytes(&self) -> Option<f64> {
        self.bytes_of(self.sizes().iter().product())
    }

    fn sizes(&self) -> Vec<f64> {
        self.shape.iter().map(|&size| size as f64).collect()
    }
}

/// What the textbook algorithm takes, if it reads each input once and writes its result once. It is
/// derived from shapes, and not measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Throughput {
    pub flops: f64,
    pub bytes: f64,
    /// The sum of the nodes' medians.
    pub time_ns: u64,
}

impl Throughput {
    pub fn flops_per_second(self) -> f64 {
        self.flops * 1e9 / self.time_ns as f64
    }

    pub fn bytes_per_second(self) -> f64 {
        self.bytes * 1e9 / self.time_ns as f64
    }
}

impl NodeDeclaration {
    /// The path of the innermost PyTorch module that made it.
    pub fn module(&self) -> Option<&str> {
        self.attribute(MODULE)
    }

    /// The innermost one.
    pub fn operator(&self) -> Option<&str> {
        self.attribute(OPERATOR)
    }

    pub fn inputs(&self) -> Option<Vec<Tensor<'_>>> {
        let shapes = self.attribute(SHAPES)?.strip_prefix('[')?.split('[').skip(1);
        let tensors = shapes.zip(self.attribute(TYPES)?.split(", ")).map(|(shape, element)| {
            let sizes = shape.split(']').next()?.split_terminator(", ");
            Some(Tensor {
                shape: sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?,
                element,
            })
        });
        tensors.collect()
    }

    /// Its operator's FLOPs and bytes.
    fn cost(&self) -> Option<[f64; 2]> {
        let (name, inputs) = (self.operator()?.strip_prefix("aten::")?, self.inputs()?);
        let (read, (flops, results)) = match (name, &inputs[..]) {
            ("mm" | "bmm" | "_scaled_mm" | "_int_mm", [left, right, ..]) => {
                (&inputs[..2], product(left, right)?)
            }
            ("addmm" | "baddbmm" | "_addmm_activation", [_, left, right, ..]) => {
                (&inputs[..3], product(left, right)?)
            }
            (_, [queries, keys, values, ..])
                if name.contains("attention") && !name.contains("backward") =>
            {
                // The two innermost kernels' operators take the heads after the positions.
                let is_by_position =
                    ["_flash_attention_forward", "_efficient_attention_forward"].contains(&name);
                let is_known = is_by_position
                    || name.starts_with("_scaled_dot_product")
                    || name == "_cudnn_attention_forward";
                (
                    &inputs[..3],
                    attention([queries, keys, values], is_by_position).filter(|_| is_known)?,
                )
            }
            _ => return None,
        };
        let written = read.last()?.bytes_of(results);
        Some([flops, read.iter().map(Tensor::bytes).chain([written]).sum::<Option<f64>>()?])
    }
}

/// Its FLOPs and the elements of its result, as in the next.
fn product(left: &Tensor, right: &Tensor) -> Option<(f64, f64)> {
    let (left, right) = (left.sizes(), right.sizes());
    let (inner, outer) = left.split_last()?;
    let results = outer.iter().product::<f64>() * right.last()?;
    Some((2.0 * results * inner, results))
}

fn attention(tensors: [&Tensor; 3], is_by_position: bool) -> Option<(f64, f64)> {
    let [queries, keys, values] = tensors.map(|own| <[f64; 4]>::try_from(own.sizes()).ok());
    let ([batch, first, second, width], value_width) = (queries?, values?[3]);
    let (rows, positions) = (batch * first * second, keys?[if is_by_position { 1 } else { 2 }]);
    Some((2.0 * rows * positions * (width + value_width), rows * value_width))
}

/// The nodes that each call of an operator made. It may take several kernels.
pub struct OperatorCalls<'a> {
    graph: &'a Graph,
    nodes: BTreeMap<&'a str, Vec<u32>>,
}

impl Graph {
    pub fn operator_calls(&self) -> OperatorCalls<'_> {
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for (id, node) in (0..).zip(&self.nodes).filter(|(_, node)| node.work_id.is_some()) {
            node.attribute(OPERATOR_CALL).inspect(|&call| nodes.entry(call).or_default().push(id));
        }
        OperatorCalls { graph: self, nodes }
    }
}

impl OperatorCalls<'_> {
    /// Of the whole calls that made these nodes, if each is a matrix product or attention.
    pub fn throughput(&self, nodes: &[u32]) -> Option<Throughput> {
        let node = |id: u32| &self.graph.nodes[id as usize];
        let calls =
            nodes.iter().map(|&id| Some((node(id).attribute(OPERATOR_CALL)?, node(id).cost()?)));
        let mut all = Throughput::default();
        for (call, [flops, bytes]) in calls.collect::<Option<BTreeMap<_, _>>>()? {
            let time = self
                .nodes
                .get(call)?
                .iter()
                .map(|&id| node(id).times.median())
                .sum::<Option<u64>>()?;
            all = Throughput {
                flops: all.flops + flops,
                bytes: all.bytes + bytes,
                time_ns: all.time_ns.saturating_add(time),
            };
        }
        (all.time_ns > 0).then_some(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn costs_follow_from_the_shapes() {
        let heads = "[[2, 8, 5, 16], [2, 4, 7, 16], [2, 4, 7, 32]]";
        let by_position = "[[2, 5, 8, 16], [2, 7, 4, 16], [2, 7, 4, 32]]";
        let attention = Some([2 * 2 * 8 * 5 * 7 * (16 + 32), 2 * (1280 + 896 + 1792 + 2560)]);
        for (operator, shapes, cost) in [
            ("aten::mm", "[[3, 5], [5, 7]]", Some([210, 2 * (15 + 35 + 21)])),
            ("aten::mm", "[[3, 5], [5, 7], [3, 7]]", Some([210, 2 * (15 + 35 + 21)])),
            ("aten::addmm", "[[7], [3, 5], [5, 7]]", Some([210, 2 * (7 + 15 + 35 + 21)])),
            ("aten::bmm", "[[4, 3, 5], [4, 5, 7]]", Some([840, 8 * (15 + 35 + 21)])),
            ("aten::_scaled_dot_product_cudnn_attention", heads, attention),
            ("aten::_flash_attention_forward", by_position, attention),
            ("aten::_flash_attention_forward", "[[10, 8, 16], [10, 8, 16], [10, 8, 16]]", None),
            ("aten::_scaled_dot_product_flash_attention_backward", heads, None),
            ("aten::add", "[[3, 5], []]", None),
            ("aten::mm", "[]", None),
        ] {
            let labels =
                [(OPERATOR, operator), (SHAPES, shapes), (TYPES, "bfloat16, float16, bfloat16")];
            let attributes = labels.map(|(key, value)| (key, value.into())).into();
            let node = NodeDeclaration { attributes, ..Default::default() };
            assert_eq!(node.cost(), cost.map(|own| own.map(f64::from)), "{operator} {shapes}");
        }
    }
}
