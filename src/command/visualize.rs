//! `y-iac visualize`.

use anyhow::Result;

use super::session::Session;
use crate::model::record::{Record, StackResult, Status};
use crate::model::stack::StackKind;
use crate::render::picture::Picture;

#[derive(Clone, Default, clap::Args)]
pub struct Request {
    /// Names or globs; every stack by default
    #[arg(value_name = "STACK")]
    pub stacks: Vec<String>,
}

pub fn run(session: &Session, request: &Request, record: &mut Record) -> Result<()> {
    for name in session.names(&request.stacks)? {
        let mut result = StackResult::new(&name, Status::Clean);
        if session.all_stacks()?.get(&name) != Some(&StackKind::Yaml) {
            result.status = Status::Skipped;
            result.notes.push("Only stacks that are declared in YAML are drawn.".to_owned());
        } else if let Err(error) = draw(session, &name) {
            session.fail(&mut result, &error);
        }
        if result.status != Status::Clean {
            session.show(&result);
        }
        record.stacks.push(result);
    }
    Ok(())
}

fn draw(session: &Session, name: &str) -> Result<()> {
    let stack = session.repository()?.outline(name)?;
    let picture = Picture::of(&stack);
    let folder = session.inside(&format!("docs/{name}"))?;
    for (extension, text) in [("svg", picture.svg()), ("mmd", picture.mermaid()), ("py", picture.python())] {
        session.save(&folder.join(format!("architecture.{extension}")), text)?;
    }
    Ok(())
}
