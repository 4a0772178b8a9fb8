//! What must hold for any bytes, valid or not. Each law panics where it is broken.

use howdah_record::{Ending, Input, Kind, Provenance, Route, Slice, Start};

use crate::{Outcome, Setup, Trickle};

fn whole(setup: Setup, bytes: &[u8]) -> Outcome {
    setup.read(Input::whole("input", bytes))
}

fn shown(bytes: &[u8]) -> String {
    bytes.escape_ascii().to_string()
}

/// The vector path and the library give the same bytes and the same errors.
pub fn routes_agree(setup: Setup, bytes: &[u8]) {
    let [vector, general] =
        [Route::Vector, Route::General].map(|route| whole(Setup { route, ..setup }, bytes));
    assert_eq!(vector, general, "{setup:?} on {}", shown(bytes));
}

/// How the bytes arrive changes neither the records nor whether the run fails.
pub fn arrival_is_irrelevant(setup: Setup, bytes: &[u8], step: usize) {
    let (at_once, slowly) =
        (whole(setup, bytes), setup.read(Input::whole("input", Trickle(bytes, step))));
    assert_eq!(summary(&slowly), summary(&at_once), "{setup:?} by {step} on {}", shown(bytes));
}

fn summary(outcome: &Outcome) -> (&str, u64, Option<Kind>) {
    (&outcome.output, outcome.tally.good, outcome.ending.as_ref().err().map(|error| error.kind))
}

/// Two tasks that meet at `cut` give what one would, unless a cut is reported. The second
/// assumes whatever context the first ended in, as any other guess is reported by definition.
/// Gives whether there was no such report.
pub fn a_cut_is_exact_or_reported(
    setup: Setup,
    bytes: &[u8],
    cut: usize,
    unsplit: &Outcome,
) -> bool {
    let (head, tail) = bytes.split_at(cut);
    let piece = |bytes, ending, start, guess| Input {
        name: "input".into(),
        feed: Box::new(Slice(bytes, ending)),
        start,
        guess,
        provenance: Provenance::File,
    };
    let mut both = setup.read(piece(head, Ending::Split, Start::File, None));
    if let Ok(guess) = both.ending.clone() {
        let second = setup.read(piece(tail, Ending::File, Start::Offset(cut as u64), guess));
        both.output += &second.output;
        both.tally.good += second.tally.good;
        both.ending = second.ending;
    }
    if both.ending.as_ref().is_err_and(|error| error.kind == Kind::Cut) {
        return false;
    }
    // A job that fails delivers nothing, so only the failure must agree.
    if both.ending.is_ok() || unsplit.ending.is_ok() {
        assert_eq!(summary(&both), summary(unsplit), "{setup:?} cut at {cut} of {}", shown(bytes));
    }
    true
}

/// All the laws, for a fuzzer: the first three bytes choose the options and the cut.
pub fn check_all(format: crate::Format, data: &[u8]) {
    let [low, high, place, bytes @ ..] = data else { return };
    let setup = Setup { format, choice: u16::from_le_bytes([*low, *high]), route: Route::Vector };
    routes_agree(setup, bytes);
    arrival_is_irrelevant(setup, bytes, 1 + bytes.len() / 40);
    // No delimiter lies inside a byte order mark.
    let cut = (bytes.len() * usize::from(*place) / 256).max(3);
    let is_utf16 = matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [0, ..] | [_, 0, ..]);
    if cut < bytes.len() && !is_utf16 {
        a_cut_is_exact_or_reported(setup, bytes, cut, &whole(setup, bytes));
    }
}
