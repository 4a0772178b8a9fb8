#![no_main]

use howdah_testkit::{Format, laws};

libfuzzer_sys::fuzz_target!(|data: &[u8]| laws::check_all(Format::Xml, data));
