//! Asks for a shuffle, and checks it from its two ends, whatever the cluster's settings have made
//! of it.

use std::io::{self, Read, Write};

use howdah_record::{Error, Kind};

pub(crate) const KEY_FIELDS: &str = "stream.num.map.output.key.fields";
pub(crate) const PARTITIONER: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
pub(crate) const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";

/// What brings all the rows of a key to one reducer, in the order of the field after the key.
pub fn shuffle_options(key_fields: usize) -> String {
    let sorted = format!("-D {KEY_FIELDS}={}", key_fields + 1);
    format!("{sorted} -D {PARTITIONER_OPTIONS}=-k1,{key_fields} -partitioner {PARTITIONER}")
}

/// Passes bytes on, and adds up a hash of each line. The sums over all the tasks at the two ends
/// of a shuffle are equal if every line came through once and unchanged.
pub struct Lines<'a, T> {
    inner: T,
    sum: &'a mut u64,
    /// What has come of a line so far.
    open: Vec<u8>,
    share: Option<Share>,
}

/// The keys that belong to one reducer.
#[derive(Clone, Copy)]
pub struct Share {
    pub key_fields: usize,
    pub reducer: u64,
    pub reducers: u64,
}

impl Share {
    /// As `KeyFieldBasedPartitioner` has it, which reads bytes as signed.
    fn has(self, line: &[u8]) -> bool {
        let end = memchr::memchr_iter(b'\t', line).nth(self.key_fields - 1).unwrap_or(line.len());
        let hash = line[..end].iter().fold(0_i32, |hash, &byte| {
            hash.wrapping_mul(31).wrapping_add(byte.cast_signed().into())
        });
        (hash & i32::MAX) as u64 % self.reducers == self.reducer
    }
}

impl<'a, T> Lines<'a, T> {
    /// With a `share`, a line of another reducer's is an error, as its key may then be in both.
    pub fn new(inner: T, sum: &'a mut u64, share: Option<Share>) -> Self {
        let share = share.filter(|share| share.reducers > 1 && share.key_fields > 0);
        Self { inner, sum, open: Vec::new(), share }
    }

    fn add(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            let mut line = &bytes[std::mem::replace(&mut start, end + 1)..end];
            if !self.open.is_empty() {
                self.open.extend_from_slice(line);
                line = &self.open;
            }
            if self.share.is_some_and(|share| !share.has(line)) {
                let error = Error::new(Kind::Io, "a reducer got a key that belongs to another");
                return Err(error
                    .advise("the cluster overrides the job's partitioner; --reducers 1 needs none")
                    .into());
            }
            // Hadoop puts a tab after a line that is all key.
            let len = line.iter().rposition(|&byte| byte != b'\t').map_or(0, |last| last + 1);
            *self.sum = self.sum.wrapping_add(xxhash_rust::xxh3::xxh3_64(&line[..len]));
            self.open.clear();
        }
        self.open.extend_from_slice(&bytes[start..]);
        Ok(())
    }
}

impl<T: Read> Read for Lines<'_, T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        self.add(&buffer[..len]).map(|()| len)
    }
}

impl<T: Write> Write for Lines<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write_all(bytes).and_then(|()| self.add(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(pieces: &[&str]) -> u64 {
        let mut sum = 0;
        let mut lines = Lines::new(io::sink(), &mut sum, None);
        pieces.iter().for_each(|piece| lines.write_all(piece.as_bytes()).unwrap());
        sum
    }

    #[test]
    fn only_the_order_and_hadoop_s_tab_leave_the_sum_as_it_is() {
        assert_eq!(sum(&["a\t1\nb\n"]), sum(&["b\t\na", "\t", "1\n"]));
        for other in ["a\t1\n", "a\t1\nb\nb\n", "a,1\nb\n", "a\t1\nb\n\n"] {
            assert_ne!(sum(&["a\t1\nb\n"]), sum(&[other]));
        }
    }

    #[test]
    fn a_key_belongs_where_java_s_hash_puts_it() {
        // "a\tb".hashCode() is 93594.
        assert!(Share { key_fields: 2, reducer: 594, reducers: 1000 }.has(b"a\tb\tc"));
    }
}
