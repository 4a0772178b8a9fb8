/// How a file is compressed. Hadoop goes by the extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    None,
    Gzip,
    Bzip2,
    /// One that only Hadoop reads.
    Other,
}

impl Codec {
    pub fn extension(name: &str) -> &'static str {
        [".gz", ".bz2", ".deflate", ".snappy", ".lz4", ".zst"]
            .into_iter()
            .find(|end| name.ends_with(end))
            .unwrap_or("")
    }

    pub fn of(name: &str) -> Self {
        match Self::extension(name) {
            "" => Self::None,
            ".gz" => Self::Gzip,
            ".bz2" => Self::Bzip2,
            _ => Self::Other,
        }
    }
}
