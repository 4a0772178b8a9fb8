fn main() -> std::process::ExitCode {
    howdah_job::main()
}
