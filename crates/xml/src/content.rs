//! The general path: quick-xml's events, checked, become a [`Tree`].

use howdah_record::{Ahead, Error, MAX_DEPTH, quote};
use quick_xml::errors::IllFormedError;
use quick_xml::events::{BytesStart, Event};

use crate::entities::{
    Budget, Checked, Declarations, LONE_AMPERSAND, Meaning, Problem, ill_formed,
};
use crate::options::Options;
use crate::shape::Flattening;
use crate::syntax::{check_chars, check_name, is_space};
use crate::tree::{Kind, Tree};

/// With its links, a node takes some 40 bytes, where its markup may take four.
const MOST_NODES: usize = 8_000_000;

/// The events of some bytes that may stop short.
pub struct Events<'a> {
    bytes: &'a [u8],
    ahead: Ahead,
    reader: quick_xml::Reader<&'a [u8]>,
    /// Where the last event started.
    pub start: usize,
}

impl<'a> Events<'a> {
    /// `bytes` must not start with a byte order mark, which quick-xml would drop uncounted.
    pub fn new(bytes: &'a [u8], ahead: Ahead) -> Self {
        let mut reader = quick_xml::Reader::from_reader(bytes);
        let config = reader.config_mut();
        // We match the tags, since a split's bytes close elements that they did not open.
        (config.check_end_names, config.allow_unmatched_ends, config.check_comments) =
            (false, true, true);
        Self { bytes, ahead, reader, start: 0 }
    }

    pub fn position(&self) -> usize {
        self.reader.buffer_position() as usize
    }

    /// `None` when the bytes run out, and only more of them could tell what comes next.
    #[inline]
    pub fn next(&mut self) -> Checked<Option<Event<'a>>> {
        self.start = self.position();
        let event = self.reader.read_event();
        let may_go_on = self.ahead != Ahead::Nothing && self.reader.get_ref().is_empty();
        match event {
            Ok(Event::Eof) => Ok(None),
            Ok(Event::Text(_)) if may_go_on => Ok(None),
            Ok(event) => Ok(Some(event)),
            Err(quick_xml::Error::Syntax(_))
                if self.ahead != Ahead::Nothing && self.is_unfinished() =>
            {
                Ok(None)
            }
            Err(quick_xml::Error::Syntax(error)) => ill_formed(error.to_string()),
            Err(_) if may_go_on => Ok(None),
            Err(quick_xml::Error::Encoding(_)) => Err(Error::not_utf8().into()),
            Err(quick_xml::Error::IllFormed(IllFormedError::UnclosedReference)) => {
                ill_formed(LONE_AMPERSAND)
            }
            Err(quick_xml::Error::IllFormed(error)) => ill_formed(error.to_string()),
            Err(error) => ill_formed(error.to_string()),
        }
    }

    /// quick-xml also calls markup unclosed that ends well but starts wrongly, and stops before
    /// a `<` or `<!` that nothing follows.
    fn is_unfinished(&self) -> bool {
        self.position() == self.bytes.len() || self.bytes.len() < self.start + 3
    }
}

/// Builds the tree of one element.
pub struct Builder<'a> {
    pub tree: &'a mut Tree,
    pub declarations: &'a Declarations,
    pub options: &'a Options,
    pub scratch: &'a mut Scratch,
}

#[derive(Default)]
pub struct Scratch {
    /// The open elements, each with where its content starts.
    open: Vec<(usize, usize)>,
    attributes: Vec<usize>,
    /// The text node that further text joins.
    run: Option<usize>,
    /// The outermost open element that `--raw` or `--text` names.
    flattened: Option<usize>,
}

impl Builder<'_> {
    pub fn clear(&mut self) {
        self.tree.clear();
        self.scratch.open.clear();
        (self.scratch.run, self.scratch.flattened) = (None, None);
    }

    fn innermost(&self) -> usize {
        self.scratch.open.last().map_or(0, |open| open.0)
    }

    /// Reads the element that `events` starts with. False means that they ran out first.
    pub fn element(&mut self, events: &mut Events, budget: &mut Budget) -> Checked<bool> {
        self.clear();
        while let Some(event) = events.next()? {
            self.event(event, events, budget)?;
            check_size(self.tree, self.options)?;
            if self.scratch.open.is_empty() {
                return Ok(true);
            }
        }
        match self.scratch.open.last() {
            Some(&(open, _)) if events.ahead == Ahead::Nothing => {
                events.start = 0;
                ill_formed(format!("the input ends before </{}>", self.tree.name(open)))
            }
            _ => Ok(false),
        }
    }

    #[inline]
    pub fn event(&mut self, event: Event, events: &Events, budget: &mut Budget) -> Checked<()> {
        match event {
            Event::Start(tag) => {
                let index = self.start_tag(&tag, budget)?;
                self.scratch.open.push((index, events.position()));
                let is_named = || self.options.flattening(self.tree.ancestry(index)).is_some();
                self.scratch.flattened =
                    self.scratch.flattened.or_else(|| is_named().then_some(index));
            }
            Event::Empty(tag) => {
                let index = self.start_tag(&tag, budget)?;
                self.tree.extend(index);
            }
            Event::End(tag) => self.end_tag(&tag, events)?,
            Event::Text(text) => {
                if text.as_bytes().contains(&b'>') && text.contains("]]>") {
                    return ill_formed("]]> in text; write ]]&gt; instead");
                }
                self.written_text(Kind::Text, &text, budget)?;
            }
            Event::CData(text) => {
                self.scratch.run = None;
                self.written_text(Kind::CData, &text, budget)?;
                self.scratch.run = None;
            }
            Event::GeneralRef(name) => match self.declarations.resolve(&name)? {
                Meaning::Char(c) => self.text(Kind::Text, c.encode_utf8(&mut [0; 4])),
                Meaning::Text(text) => self.text(Kind::Text, text),
                Meaning::Markup(markup) => {
                    budget.expand(markup.len(), |budget| self.entity(markup, budget))?
                }
            },
            Event::Comment(text) => {
                check_chars(&text)?;
                self.scratch.run = None;
            }
            Event::PI(instruction) => {
                check_name(instruction.target())?;
                check_chars(&instruction)?;
                self.scratch.run = None;
            }
            Event::Decl(_) | Event::DocType(_) => {
                return ill_formed(
                    "an XML declaration or DOCTYPE inside an element; is an end tag missing?",
                );
            }
            Event::Eof => {}
        }
        Ok(())
    }

    fn entity(&mut self, markup: &str, budget: &mut Budget) -> Checked<()> {
        let plain_len = markup.find(['<', '&']).unwrap_or(markup.len());
        let (plain, rest) = markup.split_at(plain_len);
        self.text(Kind::Text, plain);
        let depth = self.scratch.open.len();
        let mut events = Events::new(rest.as_bytes(), Ahead::Nothing);
        let unbalanced = || ill_formed("an entity whose tags do not balance");
        while let Some(event) = events.next()? {
            if matches!(event, Event::End(_)) && self.scratch.open.len() == depth {
                return unbalanced();
            }
            self.event(event, &events, budget)?;
        }
        if self.scratch.open.len() == depth { Ok(()) } else { unbalanced() }
    }

    /// Text as the file has it, where CRLF and CR mean LF.
    #[inline]
    fn written_text(&mut self, kind: Kind, text: &str, budget: &Budget) -> Checked<()> {
        check_chars(text)?;
        if text.as_bytes().contains(&b'\r') && !budget.is_expanding() {
            self.text(kind, &text.replace("\r\n", "\n").replace('\r', "\n"));
        } else {
            self.text(kind, text);
        }
        Ok(())
    }

    #[inline]
    fn text(&mut self, kind: Kind, text: &str) {
        let parent = self.innermost();
        let run = *self.scratch.run.get_or_insert_with(|| self.tree.push(kind, "", parent));
        self.tree.text.push_str(text);
        self.tree.extend(run);
    }

    pub fn start_tag(&mut self, tag: &BytesStart, budget: &mut Budget) -> Checked<usize> {
        if self.scratch.open.len() == MAX_DEPTH {
            return Err(Problem::Excessive(Error::too_deep()));
        }
        let name = tag.name().into_inner();
        check_name(name).map_err(|error| error.advise("in text, write &lt; for <"))?;
        self.scratch.run = None;
        let element = self.tree.push(Kind::Element, name, self.innermost());
        if !tag.attributes_raw().is_empty() || !self.declarations.attributes.is_empty() {
            self.attributes(tag, budget)?;
        }
        Ok(element)
    }

    fn attributes(&mut self, tag: &BytesStart, budget: &mut Budget) -> Checked<()> {
        check_chars(tag)?;
        let element = tag.name().into_inner();
        let parent = self.tree.nodes.len() - 1;
        let Self {
            tree, declarations, options, scratch: Scratch { attributes: sorted, .. }, ..
        } = self;
        let rules = declarations.attributes.get(element);
        let add = |tree: &mut Tree, name: &str, value: &str, budget: &mut Budget| {
            let index = tree.push(Kind::Attribute, name, parent);
            check_size(tree, options)?;
            declarations.attribute_value(value, budget, &mut tree.labels)?;
            if rules.is_some_and(|rules| rules.tokens.contains(name)) {
                let value = tree.labels.split_off(tree.nodes[index].value.start as usize);
                tree.labels +=
                    &value.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
            }
            tree.extend(index);
            Ok(index)
        };

        sorted.clear();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute
                .or_else(|error| ill_formed(format!("in the tag <{element}>, {error}")))?;
            let name = attribute.key.into_inner();
            check_name(name)?;
            if !tag[..name.as_ptr().addr() - tag.as_ptr().addr()].ends_with(is_space) {
                return ill_formed(format!("no space before the attribute {}", quote(name)));
            }
            sorted.push(add(tree, name, &attribute.value, budget)?);
        }
        sorted.sort_unstable_by_key(|&index| (tree.name(index).len(), tree.name(index)));
        if let Some(pair) = sorted.windows(2).find(|pair| tree.name(pair[0]) == tree.name(pair[1]))
        {
            return ill_formed(format!(
                "the attribute {} twice in one tag",
                quote(tree.name(pair[0]))
            ));
        }
        for (name, default) in rules.iter().flat_map(|rules| &rules.defaults) {
            let found = sorted.binary_search_by_key(&(name.len(), &**name), |&index| {
                (tree.name(index).len(), tree.name(index))
            });
            if found.is_err() {
                budget.expand(name.len() + default.len(), |budget| {
                    add(tree, name, default, budget)
                })?;
            }
        }
        Ok(())
    }

    fn end_tag(&mut self, name: &str, events: &Events) -> Checked<()> {
        self.scratch.run = None;
        let Some((element, content_start)) = self.scratch.open.pop() else { return Ok(()) };
        check_end_tag(name, Some(self.tree.name(element)))?;
        if self.scratch.flattened.take_if(|outermost| *outermost == element).is_some() {
            let nodes = &mut self.tree.nodes;
            let attributes =
                nodes[element + 1..].iter().take_while(|node| node.kind == Kind::Attribute).count();
            nodes.truncate(element + 1 + attributes);
            let start = nodes[element].value.start;
            if self.options.flattening(self.tree.ancestry(element)) == Some(Flattening::Raw) {
                self.tree.text.truncate(start as usize);
                self.tree.text +=
                    &String::from_utf8_lossy(&events.bytes[content_start..events.start]);
            }
            let content = self.tree.push(Kind::CData, "", element);
            self.tree.nodes[content].value.start = start;
            self.tree.extend(content);
        }
        self.tree.extend(element);
        Ok(())
    }
}

#[inline]
fn check_size(tree: &Tree, options: &Options) -> Checked<()> {
    let most = options.most_nodes.max(MOST_NODES);
    if tree.nodes.len() <= most {
        return Ok(());
    }
    let error =
        Error::data(format!("a record past the limit of {most} elements, attributes and texts"));
    Err(Problem::Excessive(
        error.advise("pick smaller records with --record, or raise --max-record-bytes"),
    ))
}

pub fn check_end_tag(name: &str, open: Option<&str>) -> Checked<()> {
    let found = || quote(format!("</{name}>"));
    match open {
        Some(open) if open == name => Ok(()),
        Some(open) => ill_formed(format!("expected </{open}>, found {}", found())),
        None => ill_formed(format!("{} closes nothing", found())),
    }
}
