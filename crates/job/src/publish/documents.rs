//! Makes whole XML documents of a result's nodes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use howdah_record::{Error, Result};
use howdah_write::{Charset, Envelope, Templates, check_document};

use crate::{Part, Plan, Run, Script, merge};

/// The first document is written to `first`.
pub fn write(
    run: &Run,
    plan: &Plan,
    envelope: &Envelope,
    parts: &[PathBuf],
    first: &Path,
) -> Result<Vec<Part>> {
    let Script { declaration, opening, closing, .. } = &run.script;
    let (templates, codec) = (Templates { declaration, opening, closing }, plan.result().codec);
    let (frame, mut transcoder) = envelope.frame(templates)?;
    let (most, rows) = (run.options.document.max_records, run.summary.tally.written);
    let has_foreign = plan.phases().any(|phase| phase.foreign().next().is_some());
    if most.is_none() && envelope.charset == Charset::default() && !has_foreign {
        merge::result(plan, parts, frame, first)?;
        return Ok(vec![Part { file: first.into(), rows, ..Part::default() }]);
    }
    let nodes = merge::join(parts, b"", run.landing.join("nodes"))?;
    let read = || Result::Ok(BufReader::with_capacity(1 << 20, codec.unpack(File::open(&nodes)?)?));
    if has_foreign {
        let [opening, closing] = envelope.root.frame(templates, envelope.charset);
        check_document("the result", opening.as_bytes().chain(read()?).chain(closing.as_bytes()))?;
    }
    let (mut lines, mut documents, mut line, mut encoded) =
        (read()?, Vec::new(), Vec::new(), Vec::new());
    while documents.is_empty() || !lines.fill_buf()?.is_empty() {
        let file = if documents.is_empty() {
            first.into()
        } else {
            first.with_extension(documents.len().to_string())
        };
        let mut write = || {
            let (mut document, mut rows) = (BufWriter::new(codec.packer(File::create(&file)?)?), 0);
            document.write_all(&frame[0])?;
            while Some(rows) != most && lines.read_until(b'\n', &mut line)? > 0 {
                transcoder.write(&line, &mut encoded)?;
                document.write_all(&encoded)?;
                line.clear();
                encoded.clear();
                rows += 1;
            }
            document.write_all(&frame[1])?;
            document.into_inner()?.finish().map(|_| rows)
        };
        let rows = write().map_err(Error::writing)?;
        documents.push(Part { file, rows, ..Part::default() });
    }
    Ok(fs::remove_file(&nodes).map(|()| documents)?)
}
