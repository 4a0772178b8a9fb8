//! From a record to its rows, each framed with the folder of its table.

mod ids;

use howdah_json::{Cursor, Previous, Record, RecordSink, raw};
use howdah_parquet::TypedRows;
use howdah_record::{Cell, Error, Finding, Output, Result, RowWriter, Severity, quote};
use howdah_write::{begin_partitioned, end_partitioned};
use ids::Ids;

use crate::Tables;
use crate::mapping::path_text;
use crate::tables::Node;

/// A bad record must leave no rows. If they are more than this, they are made once to be checked
/// and again to be written.
const HELD_BYTES: usize = 4 << 20;

pub struct Shredder {
    tables: Tables,
    writers: Vec<Writer>,
    ids: Ids,
    /// For each table, the number of its innermost open row.
    open_rows: Vec<u64>,
    dropped_records: u64,
}

struct Writer {
    rows: TypedRows,
    folder: String,
    /// How many of its columns are not the data's.
    own: usize,
}

impl Shredder {
    pub fn new(tables: Tables, run: u32) -> Result<Self> {
        let writer = |table: &crate::Table| {
            let mut rows = TypedRows::new(table.columns.clone());
            rows.name_columns(&table.names())?;
            Ok(Writer {
                rows,
                folder: format!("{}/", table.name),
                own: table.own_columns().count(),
            })
        };

        let (writers, open_rows) =
            (tables.all.iter().map(writer).collect::<Result<_>>()?, vec![0; tables.all.len()]);
        Ok(Self { tables, writers, ids: Ids::new(run), open_rows, dropped_records: 0 })
    }

    /// Whether the mapping drops the record's only member, as it does with an XML header.
    fn drops(&self, record: &[u8]) -> bool {
        let Self { tables: Tables { nodes, .. }, .. } = self;
        let is_dropped =
            |name: &[u8]| nodes[0].members.get(name).is_some_and(|it| nodes[it].is_dropped);
        let mut cursor = Cursor::new(record);
        raw::is_object(record) && {
            cursor.enter();
            cursor.next_name().is_some_and(|name| is_dropped(&name.text()))
                && raw::members(record).count() == 1
        }
    }

    /// Gives false if the rows were too many to hold, and have been taken back.
    fn walk(&mut self, record: &[u8], is_checked: bool, out: &mut Output) -> Result<bool> {
        let Self { tables, writers, ids, open_rows, .. } = self;
        let (mark, limit) = (out.mark(), out.bytes.len() + HELD_BYTES);
        let (cursor, cells, row) = (Cursor::new(record), Vec::with_capacity(64), Row::default());
        let mut walk = Walk {
            tables,
            writers,
            ids,
            open_rows,
            cursor,
            cells,
            row,
            rows: 0,
            out,
            limit,
            mark,
            is_checked,
            is_whole: true,
        };
        walk.row(0, 0, b"", 0, true)?;
        if !walk.is_whole {
            walk.out.take_back(mark);
        }
        Ok(walk.is_whole)
    }
}

impl RecordSink for Shredder {
    fn start(&mut self, out: &mut Output) -> Result<()> {
        (out.offset, out.counts_lines) = (Some(0), false);
        Ok(())
    }

    fn name_file(&mut self, path: Option<&str>) {
        self.ids.name_file(path);
    }

    fn record(&mut self, record: Record, out: &mut Output) -> Result<()> {
        self.ids.begin_record(out.offset.unwrap_or(0));
        if self.drops(record.text) {
            self.dropped_records += 1;
        } else if !self.walk(record.text, false, out)? {
            self.walk(record.text, true, out)?;
        }
        Ok(())
    }

    fn findings(&self) -> Vec<Finding> {
        let subject = "elements or records".into();
        let (message, severity) =
            ("the schema drops them".into(), Severity::LeftOut(self.dropped_records));
        Vec::from_iter((self.dropped_records > 0).then_some(Finding { subject, message, severity }))
    }
}

#[derive(Clone, Copy, Default)]
struct Row {
    table: usize,
    /// Among the rows of its record.
    number: u64,
    /// Where its cells start.
    start: usize,
}

struct Walk<'a, 'o> {
    tables: &'a Tables,
    writers: &'a mut [Writer],
    ids: &'a mut Ids,
    open_rows: &'a mut [u64],
    cursor: Cursor<'a>,
    /// The raw values of the open rows. An empty one is null.
    cells: Vec<&'a [u8]>,
    /// The innermost open one.
    row: Row,
    rows: u64,
    out: &'a mut Output<'o>,
    mark: howdah_record::Mark,
    limit: usize,
    is_checked: bool,
    is_whole: bool,
}

impl<'a> Walk<'a, '_> {
    /// Takes the value of a member. `index` counts the rows that its place has given.
    #[inline(always)]
    fn member(&mut self, node: usize, key: &'a [u8], index: &mut u64) -> Result<()> {
        let (own, first) = (&self.tables.nodes[node], self.cursor.peek());
        match own.table {
            None => self.content(own, key, first, false),
            Some(table) => self.rows(table, node, key, index),
        }
    }

    fn rows(&mut self, table: usize, node: usize, key: &'a [u8], index: &mut u64) -> Result<()> {
        let start = *index;
        match self.cursor.peek() {
            b'n' => _ = self.cursor.scalar(),
            b'[' => {
                self.cursor.enter();
                while self.cursor.has_more() {
                    self.row(table, node, key, *index, true)?;
                    *index += 1;
                }
            }
            _ => self.row(table, node, key, start, true).map(|()| *index += 1)?,
        }
        // A key that is data is a value, even with nothing under it.
        if *index == start && self.tables.nodes[self.tables.all[table].top].key_column.is_some() {
            self.row(table, node, key, start, false).map(|()| *index += 1)?;
        }
        Ok(())
    }

    /// `entry` is the node that leads to the table.
    fn row(
        &mut self,
        table: usize,
        entry: usize,
        key: &'a [u8],
        index: u64,
        has_value: bool,
    ) -> Result<()> {
        let (own, start) = (&self.tables.all[table], self.cells.len());
        let outer = std::mem::replace(&mut self.row, Row { table, number: self.rows, start });
        let earlier = std::mem::replace(&mut self.open_rows[table], self.rows);
        self.rows += 1;
        self.cells.resize(start + own.columns.len() - self.writers[table].own, b"");
        let top = &self.tables.nodes[own.top];
        if has_value {
            let first = self.cursor.peek();
            self.content(top, key, first, true)?;
        } else {
            self.set(top.key_column, key, top)?;
        }
        self.write_row(outer.number, entry, index).map_err(|error| error.about(&own.name))?;
        self.cells.truncate(start);
        (self.row, self.open_rows[table]) = (outer, earlier);
        if self.is_checked {
            return self.out.flush_if_full();
        } else if self.out.bytes.len() > self.limit {
            self.out.take_back(self.mark);
            self.is_whole = false;
        }
        Ok(())
    }

    /// Takes a value that belongs to the open row, and starts with the byte `first`.
    #[inline(always)]
    fn content(&mut self, node: &'a Node, key: &'a [u8], first: u8, is_row: bool) -> Result<()> {
        self.set(node.key_column, key, node)?;
        match first {
            _ if node.is_dropped => _ = self.cursor.value(),
            b'{' => self.object(node)?,
            b'[' => self.array(node, is_row)?,
            _ => match (self.cursor.scalar().raw, node.column) {
                ([b'n', ..], _) | (b"\"\"", None) => {}
                (_, None) => return Err(self.lacking(&node.steps, "a column for the value at")),
                (value, column) => self.set(column, value, node)?,
            },
        }
        Ok(())
    }

    fn object(&mut self, node: &'a Node) -> Result<()> {
        let (mut keyed_rows, mut previous) = (0, Previous::default());
        self.cursor.enter();
        while let Some((name, known)) = node.members.next(&mut self.cursor, &mut previous) {
            match (known, node.any_key) {
                (Some(child), _) => self.member(child, name.raw, &mut 0)?,
                (_, Some(child)) => self.member(child, name.raw, &mut keyed_rows)?,
                _ => {
                    let name = String::from_utf8_lossy(&name.text()).into();
                    return Err(self.lacking(&[&node.steps[..], &[name]].concat(), "the path"));
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn array(&mut self, node: &'a Node, is_row: bool) -> Result<()> {
        let (table, own) = (&self.tables.all[self.row.table], self.writers[self.row.table].own);
        if node.column.is_some_and(|column| table.columns[own + column].1.is_list) {
            let list = self.cursor.value();
            return self.set(node.column, list, node);
        } else if let Some(inner) = node.inner_array.filter(|_| is_row) {
            return self.member(inner, b"", &mut 0);
        }
        self.cursor.enter();
        if self.cursor.has_more() {
            let first = self.cursor.peek();
            self.content(node, b"", first, false)?;
            if self.cursor.has_more() {
                return Err(self.lacking(&node.steps, "a table for the several values at"));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn set(&mut self, column: Option<usize>, value: &'a [u8], node: &Node) -> Result<()> {
        let Some(column) = column.filter(|_| !value.is_empty()) else { return Ok(()) };
        let cell = &mut self.cells[self.row.start + column];
        if cell.is_empty() || *cell == b"\"\"" {
            *cell = value;
        } else if *cell != value && value != b"\"\"" {
            return Err(self.lacking(&node.steps, "room for a second value at"));
        }
        Ok(())
    }

    #[cold]
    fn lacking(&self, steps: &[String], what: &str) -> Error {
        let (table, path) = (&self.tables.all[self.row.table].name, quote(path_text(steps)));
        let advice = "say where it goes in a copy of _schema.json, for --schema, or load all the files with --overwrite";
        Error::data(format!("the schema lacks {what} {path} in the table {table}")).advise(advice)
    }

    fn write_row(&mut self, outer: u64, entry: usize, index: u64) -> Result<()> {
        let (table, bytes) = (&self.tables.all[self.row.table], &mut self.out.bytes);
        let (Writer { rows, folder, .. }, start) =
            (&mut self.writers[self.row.table], begin_partitioned(bytes));
        let mut width = 0;
        let mut write = |cell: Cell| {
            width += 1;
            rows.cell(width - 1, cell, bytes)
        };
        self.ids.write(self.row.number, &mut write)?;
        match table.parent.map(|parent| self.open_rows[parent]) {
            None => {
                _ = write(
                    self.ids.file.as_ref().map_or(Cell::Null, |file| Cell::Text(file.as_bytes())),
                )?
            }
            Some(parent) => {
                self.ids.write(parent, &mut write)?;
                write(Cell::Text(itoa::Buffer::new().format(index).as_bytes()))?;
                if table.has_outer {
                    if outer == parent {
                        write(Cell::Null)
                    } else {
                        self.ids.write(outer, &mut write)
                    }?;
                }
                if table.has_path {
                    write(Cell::Text(path_text(&self.tables.nodes[entry].steps).as_bytes()))?;
                }
            }
        }
        for &value in &self.cells[self.row.start..] {
            write(if value.is_empty() { Cell::Null } else { Cell::Json(value) })?;
        }
        self.out.written += 1;
        end_partitioned(start, &[folder], bytes)
    }
}
