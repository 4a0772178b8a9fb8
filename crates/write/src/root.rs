//! `--root`: the elements round the nodes, and `--head`.

use std::path::Path;
use std::str::FromStr;

use howdah_record::{Error, Result, quote};

use crate::well_formed::{Bindings, Checker};
use crate::{Charset, markup};

/// Start tags without their angle brackets, with slashes between: `add overwrite="false"`, or
/// `Feed/Items`.
#[derive(Clone, Debug)]
pub struct Root {
    tags: Vec<String>,
    /// What goes first inside the outermost.
    head: String,
    pub(crate) bindings: Bindings,
}

/// The lines round a document's nodes.
#[derive(Clone, Copy)]
pub struct Templates<'a> {
    /// With `{encoding}` for that one's name.
    pub declaration: &'a str,
    /// With `{tag}` for an element's name and attributes.
    pub opening: &'a str,
    /// With `{name}`.
    pub closing: &'a str,
}

impl Default for Templates<'_> {
    fn default() -> Self {
        let declaration = "<?xml version=\"1.0\" encoding=\"{encoding}\"?>\n";
        Self { declaration, opening: "<{tag}>\n", closing: "</{name}>\n" }
    }
}

impl FromStr for Root {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut open_quote = None;
        let levels = text.split(|c| {
            open_quote = match open_quote {
                None => matches!(c, '"' | '\'').then_some(c),
                quote => quote.filter(|&quote| quote != c),
            };
            c == '/' && open_quote.is_none()
        });
        let mut tags = Vec::new();
        for level in levels {
            let mut tag = Vec::new();
            markup::write_resolved(&level.replace('\r', " "), true, &mut tag)?;
            tags.push(String::from_utf8_lossy(&tag).into_owned());
        }
        if text.contains(['<', '>'])
            || tags.iter().any(|tag| tag.starts_with(['!', '?']) || tag.is_empty())
        {
            return Err(Error::usage(format!(
                "{} is not a name, with attributes such as a=\"b\" after it",
                quote(text)
            )));
        }
        Ok(Self { bindings: bindings(&tags)?, tags, head: String::new() })
    }
}

impl std::fmt::Display for Root {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.tags.join("/"))
    }
}

fn bindings(tags: &[String]) -> Result<Bindings> {
    let (starts, none) =
        (String::from_iter(tags.iter().map(|tag| format!("<{tag}>"))), Bindings::new());
    let mut checker = Checker::new(Some(&none));
    let checked = checker.check_content(starts.as_bytes(), true);
    checked
        .map_err(|error| error.with_kind(howdah_record::Kind::Usage))
        .map(|()| checker.into_bindings())
}

impl Root {
    /// The file holds elements, text and comments in UTF-8, perhaps after a declaration.
    pub fn read_head(&mut self, file: &Path, name: &Path, charset: Charset) -> Result<()> {
        let flag = format!("--head {}", name.display());
        let text = std::fs::read_to_string(file).map_err(Error::io(&flag))?;
        let text = text.trim_start_matches('\u{FEFF}');
        let declared = text.strip_prefix("<?xml ").and_then(|rest| rest.split_once("?>"));
        let (content, mut head) =
            (declared.map_or(text, |(_, rest)| rest).trim_matches(['\n', '\r']), Vec::new());
        let written = markup::write_content(
            content,
            false,
            Some(&bindings(&self.tags[..1])?),
            charset,
            &mut head,
        );
        written.map_err(|error| error.with_kind(howdah_record::Kind::Usage).about(flag))?;
        head.extend((!head.is_empty()).then_some(b'\n'));
        self.head = String::from_utf8_lossy(&head).into();
        Ok(())
    }

    /// What comes before the nodes and after them, still in UTF-8.
    pub fn frame(&self, templates: Templates, charset: Charset) -> [String; 2] {
        let mut opening = templates.declaration.replace("{encoding}", charset.name);
        for (level, tag) in self.tags.iter().enumerate() {
            opening += &templates.opening.replace("{tag}", tag);
            opening += if level == 0 { &self.head } else { "" };
        }
        let names = self.tags.iter().rev().filter_map(|tag| tag.split_whitespace().next());
        [opening, names.map(|name| templates.closing.replace("{name}", name)).collect()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_nests_unless_it_is_in_quotes() {
        let root: Root = r#"a xmlns:p="http://x/'"/p:b k='"/'"#.parse().unwrap();
        let [opening, closing] =
            root.frame(Templates { declaration: "", ..Templates::default() }, Charset::default());
        assert_eq!(opening + &closing, "<a xmlns:p=\"http://x/'\">\n<p:b k='\"/'>\n</p:b>\n</a>\n");
        for text in [
            "",
            "a/",
            "/a",
            " a",
            "a b",
            "a k='",
            "p:a/b xmlns:p='u'",
            "a xmlns:p=''",
            "!--a--",
            "a><b",
        ] {
            assert!(text.parse::<Root>().is_err(), "{text}");
        }
    }
}
