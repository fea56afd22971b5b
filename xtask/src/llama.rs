//! A small model in the shape of Llama, with random weights, as the GGUF file that llama.cpp reads.

use anyhow::Result;
use std::path::Path;

const WIDTH: u32 = 256;
const HIDDEN: u32 = 512;
const WORDS: u32 = 512;

const GGUF_VERSION: u32 = 3;
const ALIGNMENT: usize = 32;
// The types of a setting.
const U32: u32 = 4;
const F32: u32 = 6;
const TEXT: u32 = 8;

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn settings(layers: u32) -> Vec<Vec<u8>> {
    let setting =
        |key, kind: u32, value: &[u8]| [&text(key), &kind.to_le_bytes()[..], value].concat();
    let number = |key, value: u32| setting(key, U32, &value.to_le_bytes());
    vec![
        setting("general.architecture", TEXT, &text("llama")),
        setting("tokenizer.ggml.model", TEXT, &text("none")),
        setting("llama.attention.layer_norm_rms_epsilon", F32, &1e-5_f32.to_le_bytes()),
        number("llama.attention.head_count", 4),
        number("llama.block_count", layers),
        number("llama.context_length", 2048),
        number("llama.embedding_length", WIDTH),
        number("llama.feed_forward_length", HIDDEN),
        number("llama.vocab_size", WORDS),
    ]
}

/// Each with its dimensions, the length of a row first.
fn tensors(layers: u32) -> Vec<(String, Vec<u32>)> {
    let outer = [
        ("token_embd", &[WIDTH, WORDS][..]),
        ("output_norm", &[WIDTH]),
        ("output", &[WIDTH, WORDS]),
    ];
    let of_a_layer = [
        ("attn_norm", &[WIDTH][..]),
        ("attn_q", &[WIDTH, WIDTH]),
        ("attn_k", &[WIDTH, WIDTH]),
        ("attn_v", &[WIDTH, WIDTH]),
        ("attn_output", &[WIDTH, WIDTH]),
        ("ffn_norm", &[WIDTH]),
        ("ffn_gate", &[WIDTH, HIDDEN]),
        ("ffn_up", &[WIDTH, HIDDEN]),
        ("ffn_down", &[HIDDEN, WIDTH]),
    ];
    let inner = (0..layers).flat_map(|layer| {
        of_a_layer.map(|(name, shape)| (format!("blk.{layer}.{name}.weight"), shape.into()))
    });
    outer
        .map(|(name, shape)| (format!("{name}.weight"), shape.into()))
        .into_iter()
        .chain(inner)
        .collect()
}

pub fn write_model(path: &Path, layers: u32) -> Result<()> {
    let (settings, tensors) = (settings(layers), tensors(layers));
    let counts = [tensors.len(), settings.len()].map(|count| (count as u64).to_le_bytes());
    let mut file =
        [&b"GGUF"[..], &GGUF_VERSION.to_le_bytes(), &counts.concat(), &settings.concat()].concat();
    let (mut weights, mut random) = (Vec::new(), fastrand::Rng::with_seed(0));
    for (name, shape) in tensors {
        // Norms are ones, of type 0 (32 bits). Matrices are of type 1 (16 bits), and below 1/32.
        let is_matrix = shape.len() == 2;
        file.extend(text(&name));
        file.extend((shape.len() as u32).to_le_bytes());
        file.extend(shape.iter().flat_map(|&length| u64::from(length).to_le_bytes()));
        file.extend(u32::from(is_matrix).to_le_bytes());
        file.extend((weights.len() as u64).to_le_bytes());
        for _ in 0..shape.iter().product::<u32>() {
            if is_matrix {
                weights.extend((random.u16(..0x2800) | random.u16(..2) << 15).to_le_bytes());
            } else {
                weights.extend(1_f32.to_le_bytes());
            }
        }
    }
    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    Ok(std::fs::write(path, [file, weights].concat())?)
}
