//! Records at and past the limits. How fast is the benchmark's business.

use crate::shell::Shell;

fn run_on(input: &str, command: &str) -> String {
    let shell = Shell::new();
    std::fs::write(shell.folder().join("in"), input).unwrap();
    shell.run(&format!("{command} <in"))
}

#[test]
fn a_thousand_levels_are_read_and_one_more_is_refused() {
    let xml = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
    let json = |depth| "{\"a\":".repeat(depth) + "1" + &"}".repeat(depth);
    for (nest, tools) in [
        (&xml as &dyn Fn(usize) -> String, &["xml2json", "xml2json --style org-json"][..]),
        (
            &json,
            &[
                "json2tsv -f a",
                "json2tsv -f '$..a'",
                "json-profile --print fields",
                "xmlwrap --from json",
            ],
        ),
    ] {
        for tool in tools {
            let read = run_on(&nest(1000), tool);
            assert!(read.len() > 1000 && !read.contains("[exit"), "{tool}: {read:.200}");
            let refused = run_on(&nest(1001), &format!("{tool} --skip-bad"));
            assert!(
                refused.contains("more than 1000 levels") && refused.ends_with("[exit 1]\n"),
                "{tool}: {refused:.200}"
            );
        }
    }
}

#[test]
fn a_record_past_the_size_limit_is_refused_even_with_skip_bad() {
    let long = "x".repeat(300_000);
    for (input, tool) in [
        (format!("<a>{long}</a>"), "xml2json"),
        (format!("{{\"a\":\"{long}\"}}"), "json2tsv -f a"),
        (format!("a,b\n1,\"{long}\"\n"), "csv2tsv -f b"),
        (format!("{long}\n"), "xmlwrap --element a"),
    ] {
        assert!(
            run_on(&input, &format!("{tool} --max-record-bytes 300010")).contains(&long),
            "{tool}"
        );
        let refused = run_on(&input, &format!("{tool} --max-record-bytes 299990 --skip-bad"));
        assert!(
            refused.contains("--max-record-bytes") && refused.ends_with("[exit 1]\n"),
            "{tool}: {refused:.200}"
        );
    }
}

#[test]
fn entity_expansion_is_bounded() {
    for seed in ["lol", ""] {
        let levels: String = (1..12)
            .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
            .collect();
        for record in ["<a>&e11;</a>", "<a b='&e11;'/>"] {
            let refused = run_on(
                &format!("<!DOCTYPE a [<!ENTITY e0 '{seed}'>{levels}]>{record}"),
                "xml2json --skip-bad",
            );
            assert!(
                refused.contains("expand past the limit") && refused.ends_with("[exit 1]\n"),
                "{refused:.200}"
            );
        }
    }
}

#[test]
fn a_record_of_megabytes_keeps_all_its_children() {
    let children: String = (0..100_000).map(|n| format!("<n{n}>{n}</n{n}><same/>")).collect();
    let json = run_on(&format!("<r>{children}</r><r/>"), "xml2json");
    let record: serde_json::Value = serde_json::from_str(json.lines().next().unwrap()).unwrap();
    assert_eq!(record["r"].as_object().unwrap().len(), 100_001);
    assert_eq!(record["r"]["same"].as_array().unwrap().len(), 100_000);
    assert_eq!(record["r"]["n99999"], "99999");
    assert_eq!(json.lines().nth(1), Some(r#"{"r":""}"#));
}

#[test]
fn a_large_wrapper_streams_unless_it_turns_out_to_be_the_record() {
    let items = vec![r#"{"id":1,"padding":"0123456789"}"#; 100_000].join(",");
    assert_eq!(
        run_on(&format!("{{\"items\":[{items}]}}"), "json2tsv --member id -f id"),
        "1\n".repeat(100_000)
    );
    let refused = run_on(
        &format!("{{\"items\":[{items}],\"id\":0}}"),
        "json2tsv --member id -f id >/dev/null",
    );
    assert!(refused.contains("--records") && refused.ends_with("[exit 1]\n"), "{refused}");
}

#[test]
fn exploded_rows_may_outgrow_memory_but_not_multiply_without_bound() {
    let record =
        format!(r#"{{"wide":"{}","a":{list:?},"b":{list:?}}}"#, "x".repeat(5000), list = [0; 1001]);
    assert_eq!(
        run_on(&record, "(json2tsv --explode a -f a,wide | uniq -c | cut -c1-11)"),
        "   1001 0\tx\n"
    );
    let refused = run_on(&record, "json2tsv --explode a,b -f a,b");
    assert!(refused.starts_with("json2tsv: stdin:1: several lists multiply"), "{refused:.200}");
}
