//! An apply: plan every stack, hold each plan to the reviews, ask, and only then change anything.

use std::collections::BTreeMap;

use anyhow::Result;

use super::plan::Member;
use super::{Options, Pipeline, archive, execute, plan, print, promotion, repair, review};
use crate::driver::{Plan, Planned, Purpose};
use crate::host::console;
use crate::model::failure::DECLINED;
use crate::model::focus::Focus;
use crate::model::review::{Review, StackReview};
use crate::model::{Failure, Record, StackResult, Status};
use crate::schedule::next::{Next, Turn, next};
use crate::schedule::order::Order;
use crate::schedule::promotion::{Place, Schedule, schedule};
use crate::state::unsaved;

pub struct Request {
    pub options: Options,
    /// `None` when the fresh plan is itself the review.
    pub reviews: Option<Vec<Review>>,
    pub auto_approve: bool,
    /// The action refuses a state that would be lost with the job.
    pub in_action: bool,
}

struct Run<'a> {
    pipeline: &'a Pipeline,
    request: Request,
    record: &'a Record,
}

pub fn run(pipeline: &Pipeline, names: &[String], mut request: Request, record: &mut Record) -> Result<()> {
    let reviewed = request.reviews.iter().flatten().flat_map(|review| &review.stacks);
    for name in reviewed.clone().map(|stack| &stack.name) {
        let own = reviewed.clone().filter(|stack| stack.name == *name).map(|stack| &stack.focus);
        request.options.focus.entry(name.clone()).or_insert_with(|| Focus::joined(own));
    }
    request.options.pins = reviewed.map(|stack| (stack.name.clone(), stack.tools.clone())).collect();
    pipeline.auth.begin_writing();
    let run = Run { pipeline, request, record };
    let mut all = plan::all(pipeline, names, &run.request.options, &|Member { planned, result, .. }| {
        let Some(planned) = planned else { return };
        if let Some(Err(error)) = result.failure.is_none().then(|| run.admit(&**planned, None, result)) {
            pipeline.fail(result, &error);
        }
        // A journal is open for no longer than it is needed.
        if result.status != Status::Changes && !(result.status == Status::Clean && planned.plan().has_new_order) {
            planned.release();
        }
    });
    let deferred = run.defer(&mut all);
    promotion::annotate_all(pipeline, run.record, &mut Vec::from_iter(all.iter_mut().map(|member| &mut member.result)));
    all.iter().for_each(|member| print::stack(&member.result));
    let outcome = run.apply_all(&mut all, &deferred);
    record.stacks = all.into_iter().map(|member| member.result).collect();
    let changes = record.stacks.iter_mut().flat_map(|stack| &mut stack.changes);
    changes.for_each(|change| change.done = change.done.or(Some(false)));
    outcome
}

impl Run<'_> {
    /// Holds a plan to the reviews, or else to the plan that was agreed to earlier in this run.
    fn admit(&self, planned: &dyn Planned, agreed: Option<&StackReview>, result: &StackResult) -> Result<()> {
        let plan = planned.plan();
        let reviewed = self.request.reviews.as_ref().map(|reviews| {
            Vec::from_iter(reviews.iter().flat_map(|review| &review.stacks).filter(|it| it.name == plan.stack.name))
        });
        if let Some(reviewed) = reviewed.or(agreed.map(|agreed| vec![agreed])) {
            review::check(planned, &reviewed)?;
        }
        if result.status != Status::Changes {
            return Ok(());
        }
        self.require_lasting_state(plan)?;
        archive::before_change(self.pipeline, &plan.stack, self.record, result)
    }

    /// A hosted runner's whole disk is thrown away. A script may want that, for a stack that it destroys again.
    fn require_lasting_state(&self, plan: &Plan) -> Result<(), Failure> {
        if !plan.backend.starts_with("local://") || !unsaved::runner_is_thrown_away() {
            return Ok(());
        }
        let message =
            format!("{} keeps its state on the runner, where it would be lost with this job", plan.stack.name);
        if !self.request.in_action {
            console::warn(&message);
            return Ok(());
        }
        Err(Failure::refusal(message, "Give the stack a remote backend, such as s3, azurerm or gcs."))
    }

    /// Returns the stacks that cannot be planned until one that they read is applied. They are planned then.
    fn defer(&self, all: &mut [Member]) -> Vec<String> {
        let changing = all.iter().filter(|member| member.result.status == Status::Changes);
        let (mut pending, mut deferred) =
            (Vec::from_iter(changing.map(|member| member.result.name.clone())), Vec::new());
        let may_defer = self.request.reviews.is_none() && self.request.options.purpose != Purpose::Destroy;
        for Member { planned, result, reads } in all.iter_mut().filter(|_| may_defer) {
            // The engine fails on a remote state, or an output in it, that is not there yet.
            let detail = result.failure.as_ref().and_then(|failure| failure.detail.as_deref()).unwrap_or_default();
            let is_early =
                matches!(result.status, Status::Blocked | Status::Skipped) || detail.contains("terraform_remote_state");
            let unplanned = planned.is_none() && is_early;
            if let Some(other) = reads.iter().find(|other| pending.contains(other)).filter(|_| unplanned) {
                (result.status, result.failure, result.notes) =
                    (Status::Skipped, None, vec![format!("It is planned once {other} is applied.")]);
                pending.push(result.name.clone());
                deferred.push(result.name.clone());
            }
        }
        deferred
    }

    fn apply_all(&self, all: &mut [Member], deferred: &[String]) -> Result<()> {
        let has_changes = |member: &Member| member.result.status == Status::Changes;
        if let Some(refused) = all.iter().find(|member| member.result.status == Status::Blocked) {
            let note = format!("Not applied, because {} was refused.", refused.result.name);
            all.iter_mut().filter(|member| has_changes(member)).for_each(|member| skip(&mut member.result, &note));
            return Ok(());
        }
        let order = self.in_order(all, deferred)?;
        if all.iter().any(has_changes) {
            self.ask()?;
        }
        for (&at, before) in order.items.iter().zip(&order.after) {
            let before = || before.iter().map(|&earlier| &all[order.items[earlier]].result);
            let failed = before().find(|other| !matches!(other.status, Status::Clean | Status::Applied));
            let is = |quality: fn(&Plan) -> bool| all[at].planned.as_ref().is_some_and(|it| quality(it.plan()));
            let step = next(Turn {
                status: all[at].result.status,
                deferred: deferred.contains(&all[at].result.name),
                destroyed: is(|plan| plan.stack.destroy),
                saw_upstream: is(|plan| plan.saw_upstream),
                has_new_order: is(|plan| plan.has_new_order),
                after_failure: failed.is_some(),
                after_change: before().any(|other| other.status == Status::Applied),
            });
            let failed = failed.map(|other| other.name.clone()).unwrap_or_default();
            let is_news = self.take_step(step, &mut all[at], &failed);
            // What the earlier environments have really applied is known only now.
            if step != Next::Leave && all[at].result.changes.iter().any(|change| !change.signature.is_empty()) {
                let mut own = std::mem::take(&mut all[at].result);
                promotion::annotate(
                    self.pipeline,
                    self.record,
                    &mut own,
                    &Vec::from_iter(all.iter().map(|it| &it.result)),
                );
                all[at].result = own;
            }
            if is_news {
                print::outcome(&all[at].result);
            }
        }
        Ok(())
    }

    /// Returns whether there is an outcome to print.
    fn take_step(&self, step: Next, Member { planned, result, .. }: &mut Member, failed: &str) -> bool {
        let (pipeline, options) = (self.pipeline, &self.request.options);
        let outcome = match (step, planned.as_deref()) {
            (Next::Skip, _) => {
                skip(result, &format!("Not applied, because {failed} goes first and did not succeed."));
                Ok(())
            }
            (Next::PlanAgain, _) => self.plan_again(planned, result),
            (Next::Apply, Some(planned)) => execute::run(pipeline, planned, options, result),
            (Next::StoreOrder, Some(planned)) => {
                execute::with_retries(pipeline, planned, options, result, &|| {}).map(drop)
            }
            _ => return false,
        };
        if let Err(error) = &outcome {
            pipeline.fail(result, error);
            planned.iter().for_each(|planned| repair::offer_imports(pipeline, planned.plan(), result));
        }
        *planned = None;
        step != Next::StoreOrder || outcome.is_err()
    }

    fn plan_again(&self, planned: &mut Option<Box<dyn Planned>>, result: &mut StackResult) -> Result<()> {
        let (pipeline, options) = (self.pipeline, &self.request.options);
        // A plan that could not see the changes before it is shown and asked about anew.
        let earlier = planned.take().filter(|earlier| earlier.plan().saw_upstream);
        let agreed = earlier.map(|earlier| review::exact(&*earlier)).transpose()?;
        *result = StackResult::new(&result.name, Status::Skipped);
        let fresh = plan::gated(pipeline, pipeline.drivers.load(&result.name)?.0, options, &BTreeMap::new(), result)?;
        if result.status != Status::Changes {
            return Ok(());
        }
        self.admit(&*fresh, agreed.as_ref(), result)?;
        if agreed.is_none() {
            print::stack(result);
            self.ask()?;
        }
        execute::run(pipeline, &*fresh, options, result)
    }

    fn ask(&self) -> Result<()> {
        let question = if self.request.options.purpose == Purpose::Destroy {
            "Destroy all of this? It cannot be undone."
        } else {
            "Apply these changes?"
        };
        if self.request.auto_approve || console::confirm(question)? {
            return Ok(());
        }
        let failure = Failure::usage("nothing was changed, because the answer was not `yes`");
        Err(Failure { id: Some(DECLINED.to_owned()), ..failure }.fix("Answer `yes`, or pass --auto-approve.").into())
    }

    fn in_order(&self, all: &[Member], deferred: &[String]) -> Result<Order<usize>> {
        let positions: BTreeMap<_, _> = all.iter().map(|member| &member.result.name).zip(0..).collect();
        let place = |Member { planned, result, reads }: &Member| {
            let plan = planned.as_ref().map(|planned| planned.plan());
            let may_go_stale = !reads.is_empty() && plan.is_some_and(|plan| !plan.saw_upstream);
            Place {
                reads: reads.iter().filter_map(|name| positions.get(name).copied()).collect(),
                stage: self.pipeline.workspace.nearest_settings(&result.name).stage().filter(|_| !result.excluded),
                may_change: result.status == Status::Changes || deferred.contains(&result.name) || may_go_stale,
                destroyed: plan.is_some_and(|plan| plan.stack.destroy),
            }
        };
        let Schedule { order, conflicts } = schedule(&Vec::from_iter(all.iter().map(place)));
        // Stacks that read each other in a cycle have already failed, and have no plan.
        let Some(&(one, other)) =
            conflicts.iter().find(|(one, other)| all[*one].planned.is_some() && all[*other].planned.is_some())
        else {
            return Ok(order);
        };
        let (one, other) = (&all[one].result.name, &all[other].result.name);
        let message =
            format!("{one} and {other} would wait for each other, because an earlier environment reads a later one");
        let fix =
            "Apply the stack that is read by itself first, or give it an environment that `promotion` does not name.";
        Err(Failure::refusal(message, fix).into())
    }
}

fn skip(result: &mut StackResult, note: &str) {
    result.status = Status::Skipped;
    result.notes.push(note.to_owned());
}
