//! One of a child's output streams.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// A nameless file, not a pipe: if this process is killed, a write to its pipe would kill the engine
/// before it had saved state.
pub struct Capture {
    pub file: File,
    pub bytes: Vec<u8>,
    /// How much of it has been handed over as lines.
    handed: usize,
}

/// In memory where the system allows, so that a full disk loses nothing that a tool prints.
fn nameless() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("y-iac", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}

impl Capture {
    pub fn new() -> io::Result<Self> {
        let file = nameless()?;
        rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND)?;
        Ok(Self { file, bytes: Vec::new(), handed: 0 })
    }

    pub fn read(&mut self) {
        let mut buffer = [0; 1 << 15];
        while let Ok(count @ 1..) = self.file.read_at(&mut buffer, self.bytes.len() as u64) {
            self.bytes.extend_from_slice(&buffer[..count]);
        }
    }

    pub fn lines(&mut self, last: bool, on_line: &mut impl FnMut(&str)) {
        let known = self.bytes.len();
        self.read();
        if !last && !self.bytes[known..].contains(&b'\n') {
            return;
        }
        for line in self.bytes[self.handed..].split_inclusive(|byte| *byte == b'\n') {
            if last || line.ends_with(b"\n") {
                self.handed += line.len();
                on_line(String::from_utf8_lossy(line).trim_end());
            }
        }
    }
}
