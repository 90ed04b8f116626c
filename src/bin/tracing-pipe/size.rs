//! Sizes as people type and read them.

use bytesize::ByteSize;

pub(crate) fn parse(text: &str) -> Result<u64, &'static str> {
    match text.trim().parse() {
        Ok(ByteSize(0)) => Err("it must be at least 1 byte"),
        Ok(ByteSize(bytes)) => Ok(bytes),
        Err(_) => Err("write a size as 262144, 256KiB or 1.5MB"),
    }
}

pub(crate) fn show(bytes: u64) -> String {
    ByteSize(bytes).display().iec().to_string().replace(".0 ", " ")
}
