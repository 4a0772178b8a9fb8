fn main() -> std::process::ExitCode {
    howdah_tools::main::<howdah_tools::join_reducer::Flags>()
}
