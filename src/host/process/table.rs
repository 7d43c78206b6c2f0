//! The machine's processes.

use std::path::Path;

use rustix::process::Pid;

pub struct Process {
    pub id: u32,
    pub parent: u32,
    /// The file name of the executable, which for a script is its interpreter.
    pub name: String,
}

pub fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn list() -> Vec<Process> {
    match std::fs::read_dir("/proc") {
        Ok(folders) => folders.flatten().filter_map(|folder| read(&folder.path())).collect(),
        Err(_) => ask_ps(),
    }
}

fn read(folder: &Path) -> Option<Process> {
    let id = file_name(folder).parse().ok()?;
    let stat = std::fs::read(folder.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
    Some(Process { id, parent, name: file_name(&std::fs::read_link(folder.join("exe")).unwrap_or_default()) })
}

/// macOS has no `/proc`.
fn ask_ps() -> Vec<Process> {
    let output = std::process::Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "comm="]).output();
    let parse = |line: &str| {
        let (id, rest) = line.trim().split_once(' ')?;
        let (parent, path) = rest.trim().split_once(' ')?;
        Some(Process { id: id.parse().ok()?, parent: parent.parse().ok()?, name: file_name(path.trim().as_ref()) })
    };
    String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).lines().filter_map(parse).collect()
}
