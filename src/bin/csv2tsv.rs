fn main() -> std::process::ExitCode {
    howdah_tools::main::<howdah_tools::csv2tsv::Flags>()
}
