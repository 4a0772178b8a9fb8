//! One column of the row group that is being gathered.

use std::sync::Arc;

use bytes::Bytes;
use howdah_record::types::{Scalar, Type};
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::writer::ColumnWriter::{self, *};
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::writer::SerializedRowGroupWriter;
use parquet::schema::types::{ColumnDescPtr, Type as Field};

use crate::rows::{LIST_END, LIST_START, VALUE, width};
use crate::strings;

/// How many levels are handed to the library at once, as its strings take 32 bytes each.
const BATCH: usize = 4096;

pub struct Column {
    kind: Type,
    /// Parquet's levels. A definition says how much of a place is not null, and a repetition of 1
    /// that the place goes on with the list before it.
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// As in the rows, without their marks.
    values: Vec<u8>,
}

/// The fewest bytes that hold so many digits and a sign, which readers insist on.
fn decimal_bytes(precision: u8) -> usize {
    (10_u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8)
}

pub fn field(name: &str, Type { scalar, is_list }: Type) -> Result<Arc<Field>> {
    let (physical, logical) = match scalar {
        Scalar::String => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Scalar::Int => (Physical::INT64, None),
        Scalar::Double => (Physical::DOUBLE, None),
        Scalar::Boolean => (Physical::BOOLEAN, None),
        Scalar::Date => (Physical::INT32, Some(LogicalType::Date)),
        Scalar::Timestamp => {
            (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS)))
        }
        Scalar::Decimal(precision, scale) => {
            let physical = match precision {
                ..10 => Physical::INT32,
                10..19 => Physical::INT64,
                _ => Physical::FIXED_LEN_BYTE_ARRAY,
            };
            (physical, Some(LogicalType::decimal(scale.into(), precision.into())))
        }
    };
    let mut value = Field::primitive_type_builder(if is_list { "element" } else { name }, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type(logical);
    if let Scalar::Decimal(precision, scale) = scalar {
        let len = if width(scalar) == 16 { decimal_bytes(precision) as i32 } else { -1 };
        value = value.with_precision(precision.into()).with_scale(scale.into()).with_length(len);
    }
    let value = Arc::new(value.build()?);
    if !is_list {
        return Ok(value);
    }
    let elements = Field::group_type_builder("list")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![value]);
    let list = Field::group_type_builder(name).with_repetition(Repetition::OPTIONAL);
    Ok(list
        .with_logical_type(Some(LogicalType::List))
        .with_fields(vec![elements.build()?.into()])
        .build()?
        .into())
}

#[inline]
fn string_len(value: &[u8]) -> usize {
    value.first_chunk().map_or(0, |len| u32::from_le_bytes(*len) as usize)
}

impl Column {
    pub fn new(kind: Type) -> Self {
        Self { kind, definitions: Vec::new(), repetitions: Vec::new(), values: Vec::new() }
    }

    /// Takes the cell that `rows` starts with, and gives the rest.
    #[inline]
    pub fn take<'a>(&mut self, mut rows: &'a [u8]) -> &'a [u8] {
        if rows[0] != LIST_START {
            self.repetitions.extend(self.kind.is_list.then_some(0));
            return self.take_value(rows, 0);
        }
        let first = self.repetitions.len();
        rows = &rows[1..];
        while rows[0] != LIST_END {
            self.repetitions.push((self.repetitions.len() > first).into());
            rows = self.take_value(rows, 2);
        }
        if self.repetitions.len() == first {
            self.repetitions.push(0);
            self.definitions.push(1);
        }
        &rows[1..]
    }

    /// `null` is the definition of a null here.
    #[inline(always)]
    fn take_value<'a>(&mut self, rows: &'a [u8], null: i16) -> &'a [u8] {
        self.definitions.push(null + i16::from(rows[0] == VALUE));
        let (mark, rest) = (rows[0], &rows[1..]);
        match self.kind.scalar {
            _ if mark != VALUE => rest,
            Scalar::String => {
                let len = 4 + string_len(rest);
                howdah_scan::append(rest, len, &mut self.values);
                &rest[len..]
            }
            Scalar::Decimal(19.., _) => self.take_code::<16>(rest),
            _ => self.take_code::<8>(rest),
        }
    }

    #[inline(always)]
    fn take_code<'a, const WIDTH: usize>(&mut self, rows: &'a [u8]) -> &'a [u8] {
        self.values.extend_from_slice(&rows[..WIDTH]);
        &rows[WIDTH..]
    }

    /// Writes all that has been taken. The memory serves again for the next row group.
    pub fn write(
        &mut self,
        described: &ColumnDescPtr,
        group: &mut SerializedRowGroupWriter<Vec<u8>>,
    ) -> Result<()> {
        if self.kind == Type::default() {
            let (pages, chunk) =
                strings::chunk(described.clone(), &self.definitions, &self.values)?;
            group.append_column(&pages, chunk)?;
        } else {
            let mut chunk = group.next_column()?.expect("each has a field");
            self.encode(chunk.untyped()).and_then(|()| chunk.close())?;
        }
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
        Ok(())
    }

    fn encode(&mut self, writer: &mut ColumnWriter) -> Result<()> {
        let Self { kind, definitions, repetitions, values } = self;
        let (mut values, mut start) = (Values { bytes: Bytes::copy_from_slice(values), at: 0 }, 0);
        let present = if kind.is_list { 3 } else { 1 };
        while start < definitions.len() {
            // A batch ends between two rows.
            let least = definitions.len().min(start + BATCH);
            let end = least + repetitions.iter().skip(least).take_while(|&&it| it > 0).count();
            let (defined, repeated) = (&definitions[start..end], repetitions.get(start..end));
            let count = defined.iter().filter(|&&level| level == present).count();
            macro_rules! write {
                ($writer:ident, $value:expr) => {{
                    let batch = Vec::from_iter((0..count).map(|_| $value));
                    $writer.write_batch(&batch, Some(defined), repeated)?
                }};
            }
            match (&mut *writer, kind.scalar) {
                (ByteArrayColumnWriter(it), _) => write!(it, values.string()),
                (Int64ColumnWriter(it), _) => write!(it, values.code()),
                (Int32ColumnWriter(it), _) => write!(it, values.code() as i32),
                (BoolColumnWriter(it), _) => write!(it, values.code() == 1),
                (DoubleColumnWriter(it), _) => write!(it, f64::from_bits(values.code() as u64)),
                (FixedLenByteArrayColumnWriter(it), Scalar::Decimal(precision, _)) => {
                    write!(it, values.wide_decimal(precision).into())
                }
                _ => unreachable!("`field` makes no other"),
            };
            start = end;
        }
        Ok(())
    }
}

/// Reads a column's values in turn.
struct Values {
    bytes: Bytes,
    at: usize,
}

impl Values {
    #[inline]
    fn next<const N: usize>(&mut self) -> [u8; N] {
        self.at += N;
        self.bytes[self.at - N..self.at].try_into().expect("that is its length")
    }

    fn code(&mut self) -> i64 {
        i64::from_le_bytes(self.next())
    }

    #[inline]
    fn string(&mut self) -> ByteArray {
        let len = u32::from_le_bytes(self.next()) as usize;
        self.at += len;
        self.bytes.slice(self.at - len..self.at).into()
    }

    fn wide_decimal(&mut self, precision: u8) -> Vec<u8> {
        i128::from_le_bytes(self.next()).to_be_bytes()[16 - decimal_bytes(precision)..].into()
    }
}
