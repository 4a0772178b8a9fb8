//! Finds the paths in a file's records that are close to those of the fields that it lacks.

use bstr::ByteSlice;
use foldhash::HashMap;
use howdah_json::raw;
use howdah_record::likeness::{Letters, is_close};

use crate::field::Field;

/// Keys that are data would otherwise fill the memory.
const MOST_REMEMBERED: usize = 100_000;

/// Each path is compared with the fields only when it is first met, so that a record costs one
/// pass however many are lacking.
#[derive(Default)]
pub struct NearPaths {
    /// The first is the record itself.
    nodes: Vec<Node>,
    remembered: usize,
    /// By field: the nearest path so far, which may be the field's very own.
    nearest: HashMap<usize, Vec<String>>,
}

#[derive(Default)]
struct Node {
    path: Vec<String>,
    /// The fields whose names start with ones close to the path's, and go on.
    fields: Vec<usize>,
    /// The members that have been met, each with its node if it leads towards any field.
    children: HashMap<Box<[u8]>, Option<usize>>,
}

impl NearPaths {
    /// The path that a field seems to be a slip for.
    pub fn meant(&self, index: usize, field: &Field) -> Option<&[String]> {
        self.nearest.get(&index).filter(|path| **path != field.names).map(Vec::as_slice)
    }

    pub fn study(&mut self, fields: &[Field], record: &[u8]) {
        if self.nodes.is_empty() {
            let named = (0..fields.len()).filter(|&index| !fields[index].names.is_empty());
            self.nodes.push(Node { fields: named.collect(), ..Node::default() });
        }
        self.visit(0, fields, record);
    }

    fn visit(&mut self, node: usize, fields: &[Field], value: &[u8]) {
        if !self.nodes[node].fields.iter().any(|&index| fields[index].is_lacking()) {
            return;
        }
        for object in raw::flattened(value) {
            for (key, member) in raw::members(object) {
                let known = self.nodes[node].children.get(&*key).copied();
                if let Some(child) = known.unwrap_or_else(|| self.meet(node, fields, &key)) {
                    self.visit(child, fields, member);
                }
            }
        }
    }

    #[cold]
    fn meet(&mut self, parent: usize, fields: &[Field], key: &[u8]) -> Option<usize> {
        let (name, letters) = (key.to_str_lossy(), Letters::of(key));
        let Node { path, fields: candidates, .. } = &self.nodes[parent];
        let is_near = |&index: &usize| {
            let wanted = &fields[index].names[path.len()];
            fields[index].is_lacking()
                && letters.may_be_close(Letters::of(wanted.as_bytes()))
                && is_close(wanted, &name)
        };
        let (onward, ending): (Vec<_>, Vec<_>) = candidates
            .iter()
            .copied()
            .filter(is_near)
            .partition(|&it| fields[it].names.len() > path.len() + 1);
        let path = [&path[..], &[name.into()]].concat();
        for index in ending {
            if path == fields[index].names {
                self.nearest.insert(index, path.clone());
            } else if !fields.iter().any(|asked| asked.names.starts_with(&path)) {
                self.nearest.entry(index).or_insert_with(|| path.clone());
            }
        }
        if self.remembered == MOST_REMEMBERED || key.len() > 200 {
            return None;
        }
        let child = (!onward.is_empty()).then_some(self.nodes.len());
        self.nodes.extend(child.map(|_| Node { path, fields: onward, ..Node::default() }));
        self.nodes[parent].children.insert(key.into(), child);
        self.remembered += 1;
        child
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bind::Binder;
    use crate::syntax::Syntax;

    /// What the first field is taken to be a slip for.
    fn meant(fields: &[&str], records: &[&str]) -> Option<String> {
        let (mut binder, mut near) = (Binder::new(Syntax::Json), NearPaths::default());
        fields.iter().for_each(|field| _ = binder.add(binder.path(field).unwrap(), None));
        records.iter().for_each(|record| near.study(&binder.fields, record.as_bytes()));
        near.meant(0, &binder.fields[0]).map(|path| path.join("."))
    }

    #[test]
    fn a_slip_is_found_at_any_depth_and_in_any_record() {
        let records = [r#"{"items":[]}"#, r#"{"items":[1,{"SKU":2}]}"#];
        assert_eq!(meant(&["itmes.sku"], &records).as_deref(), Some("items.SKU"));
        assert_eq!(meant(&["items.size"], &records), None);
    }

    #[test]
    fn a_name_that_is_asked_for_or_spelt_right_is_no_slip() {
        assert_eq!(meant(&["uri", "url.host"], &[r#"{"url":{}}"#]), None);
        assert_eq!(meant(&["tag[k=x]"], &[r#"{"tags":1}"#, r#"{"tag":[]}"#]), None);
    }
}
