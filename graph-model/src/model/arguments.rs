//! A call's arguments. They are turned into words only when those are asked for.

use std::fmt::{self, Display};
use std::sync::Arc;
use symbols::Text;
use trace_log::calls::form;

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: Text,
    pub kind: Text,
    pub form: u8,
    pub size: usize,
    /// `NUMBER=NAME` words.
    pub enumerators: Text,
}

/// In the order of the function's parameters.
#[derive(Clone, Debug)]
pub struct Arguments {
    pub(crate) parameters: Arc<[Parameter]>,
    pub(crate) bytes: Box<[u8]>,
}

/// It displays as its value.
pub struct Argument<'a> {
    parameter: &'a Parameter,
    bytes: &'a [u8],
    text: &'a [u8],
}

impl Arguments {
    pub fn iter(&self) -> impl Iterator<Item = Argument<'_>> {
        let mut rest = &self.bytes[..];
        self.parameters.iter().map_while(move |parameter| {
            let bytes = rest.split_off(..parameter.size)?;
            let length =
                if parameter.form == form::TEXT { number(rest.split_off(..2)?) } else { 0 };
            Some(Argument { parameter, bytes, text: rest.split_off(..length as usize)? })
        })
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |higher, &byte| higher << 8 | u64::from(byte))
}

impl Argument<'_> {
    pub fn name(&self) -> &str {
        &self.parameter.name
    }

    /// As C spells it.
    pub fn type_name(&self) -> &str {
        &self.parameter.kind
    }
}

impl Display for Argument<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (value, size) = (number(self.bytes), self.bytes.len());
        let mut enumerated = |number: String| {
            let mut words = self.parameter.enumerators.split(' ');
            let name = words.find_map(|word| word.strip_prefix(&number)?.strip_prefix('='));
            out.write_str(name.unwrap_or(&number))
        };
        match (self.parameter.form, size) {
            (form::UNSIGNED, _) => enumerated(value.to_string()),
            (form::SIGNED, 4) => enumerated((value as i32).to_string()),
            (form::SIGNED, _) => enumerated((value as i64).to_string()),
            (form::FLOAT, _) => f32::from_bits(value as u32).fmt(out),
            (form::TEXT, _) if !self.text.is_empty() => String::from_utf8_lossy(self.text).fmt(out),
            (form::TEXT | form::ADDRESS, _) => write!(out, "{value:#x}"),
            (form::DIMENSIONS, _) => {
                let [x, y, z] =
                    [0, 1, 2].map(|axis| number(&self.bytes[axis * size / 3..][..size / 3]));
                write!(out, "{{x={x}, y={y}, z={z}}}")
            }
            _ => self.bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}")),
        }
    }
}
