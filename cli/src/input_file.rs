//! Reads the JSON or YAML file of `-i`. Numbers stay as they were typed: `1.10` may be a name.

use anyhow::{Context, Result, bail, ensure};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;
use serde_norway::Value;
use std::fs::File;
use std::io::Read;
use std::path::Path;

const MAX_BYTES: u64 = 64 << 10;

/// Every number, and every true or false, comes as a text.
pub fn parse(path: &Path) -> Result<Value> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {} KiB", MAX_BYTES >> 10);
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not UTF-8 text");
    let mut document: Value;
    // Only a fault of syntax gets a hint about syntax.
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("json") => {
            serde_json::from_str::<IgnoredAny>(&text)
                .context("it is not plain JSON, which has no comments or code fences")?;
            document = serde_json::from_str(&text)?;
            AsTyped { value: &mut document, is_json: true }
                .deserialize(&mut serde_json::Deserializer::from_str(&text))?;
        }
        Some("yaml" | "yml") => {
            serde_norway::from_str::<IgnoredAny>(&text).context(
                "it is not plain YAML, which takes only ordinary spaces, and no code fences",
            )?;
            document = serde_norway::from_str(&text)?;
            AsTyped { value: &mut document, is_json: false }
                .deserialize(serde_norway::Deserializer::from_str(&text))?;
        }
        Some("txt") => {
            bail!("a .txt input lists hardware counters, which dagprof does not collect")
        }
        _ => bail!("its name must end in .json, .yaml or .yml"),
    }
    document.apply_merge()?;
    Ok(document)
}

/// A second pass over the text of `value`. The parsers give a scalar's spelling only when asked for it.
struct AsTyped<'a> {
    value: &'a mut Value,
    is_json: bool,
}

impl<'de> DeserializeSeed<'de> for AsTyped<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, text: D) -> Result<(), D::Error> {
        *self.value = match self.value {
            Value::Number(_) | Value::Bool(_) if self.is_json => {
                <&RawValue>::deserialize(text)?.get().into()
            }
            Value::Number(_) | Value::Bool(_) => String::deserialize(text)?.into(),
            Value::Sequence(_) | Value::Mapping(_) => return text.deserialize_any(self),
            _ => return IgnoredAny::deserialize(text).map(drop),
        };
        Ok(())
    }
}

impl<'de> Visitor<'de> for AsTyped<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list or a mapping")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for value in self.value.as_sequence_mut().ok_or(Error::custom("expected a list"))? {
            items.next_element_seed(AsTyped { value, is_json: self.is_json })?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        for value in
            self.value.as_mapping_mut().ok_or(Error::custom("expected a mapping"))?.values_mut()
        {
            fields.next_entry_seed(
                std::marker::PhantomData::<IgnoredAny>,
                AsTyped { value, is_json: self.is_json },
            )?;
        }
        Ok(())
    }
}
