fn main() -> std::process::ExitCode {
    y_iac::run()
}
