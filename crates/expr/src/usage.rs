//! How each function is called. The parser knows a function by this, and so does the help.

/// How each is called. A quoted last argument must be typed so, and `…` allows more.
pub const USAGES: [&str; 23] = [
    "lower(x)",
    "upper(x)",
    "trim(x)",
    "substr(x,from,count)",
    "replace(x,old,new)",
    "unbase64(x)",
    "concat(a,…)",
    r#"split(x,"|")"#,
    r#"find(x,"regex")"#,
    "list(x)",
    "size(list)",
    "join(list,separator)",
    "entries(object)",
    "json(text)",
    "round(x,places)",
    r#"number(x,",")"#,
    "from_unixtime(seconds)",
    r#"to_timestamp(x,"%d/%m/%Y")"#,
    r#"date_format(time,"%Y-%m")"#,
    "if(test,a,b)",
    "coalesce(a,…)",
    "first(a,…)",
    r#"partition("dt")"#,
];

pub fn usage(name: &str) -> Option<&'static str> {
    USAGES.into_iter().find(|usage| usage.split('(').next() == Some(name))
}
