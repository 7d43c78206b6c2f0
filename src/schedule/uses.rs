//! Which existing object uses which, across units.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::address::{entry_address, without_keys};
use crate::model::stack::Graph;
use crate::model::state::States;
use crate::model::wiring::marker;

type Edges = BTreeMap<String, BTreeSet<String>>;

/// The nodes are resources without instance keys, and markers, which lead to their entry's resources.
#[derive(Default)]
pub struct Uses {
    uses: Edges,
    users: Edges,
}

impl Uses {
    pub fn of(states: &States, graph: &Graph) -> Self {
        let mut this = Self::default();
        for state in states.values() {
            // The engine keeps an old dependency until the object is next changed.
            let present: BTreeSet<_> = state.resources.iter().map(|stored| without_keys(&stored.address())).collect();
            for object in state.objects() {
                let node = without_keys(&object.address());
                this.link(&marker(entry_address(&node)), &node);
                let recorded =
                    object.instances.iter().filter_map(|instance| instance["dependencies"].as_array()).flatten();
                for used in recorded.filter_map(|used| used.as_str()).filter(|used| present.contains(*used)) {
                    this.link(&node, used);
                }
            }
        }
        // An imported or moved object has no recorded edges, so the declared ones stand in.
        for object in states.values().flat_map(|state| state.objects()) {
            let node = without_keys(&object.address());
            let Some(entry) = graph.entry(&node) else { continue };
            for upstream in graph.upstream(entry).into_iter().filter(|other| other.unit != entry.unit) {
                let used = marker(&upstream.address());
                let known = this.uses.get(&node).is_some_and(|uses| uses.contains(&used));
                if !known && !reach(&this.uses, [used.clone()]).contains(&node) {
                    this.link(&node, &used);
                }
            }
        }
        this
    }

    fn link(&mut self, user: &str, used: &str) {
        self.uses.entry(user.to_owned()).or_default().insert(used.to_owned());
        self.users.entry(used.to_owned()).or_default().insert(user.to_owned());
    }

    /// The resources that use any of these instances, however indirectly.
    pub fn users_of<'a>(&self, instances: impl IntoIterator<Item = &'a str>) -> BTreeSet<&String> {
        reach(&self.users, instances.into_iter().map(without_keys))
    }

    /// The resources that any of these instances use, however indirectly.
    pub fn used_by<'a>(&self, instances: impl IntoIterator<Item = &'a str>) -> BTreeSet<&String> {
        reach(&self.uses, instances.into_iter().map(without_keys))
    }
}

fn reach(edges: &Edges, start: impl IntoIterator<Item = String>) -> BTreeSet<&String> {
    let mut next: Vec<_> = start.into_iter().filter_map(|node| edges.get(&node)).collect();
    let mut found = BTreeSet::new();
    while let Some(nodes) = next.pop() {
        next.extend(nodes.iter().filter(|node| found.insert(*node)).filter_map(|node| edges.get(node)));
    }
    found
}
