//! Cedar has no history, counting or JSON, so native code digests all that into each request's context.

use anyhow::Result;
use cedar_policy::{
    Authorizer, Context, Decision, Entities, EntityId, EntityTypeName, EntityUid, PolicySet, Request,
    RestrictedExpression,
};

use crate::native::{Booking, Event, Reservation, is_change, last_shown};

pub struct Policy {
    policies: PolicySet,
    authorizer: Authorizer,
    entities: Entities,
    agent: EntityUid,
    action: EntityTypeName,
}

impl Policy {
    pub fn new(text: &str) -> Result<Self> {
        let (policies, agent, action) = (text.parse()?, r#"Agent::"a""#.parse()?, "Action".parse()?);
        Ok(Self { policies, authorizer: Authorizer::new(), entities: Entities::empty(), agent, action })
    }

    pub fn denied(&self, events: &[Event]) -> Result<Vec<usize>> {
        let mut denied = Vec::new();
        for (at, call) in
            events.iter().enumerate().filter(|(_, call)| call.tool == "book_reservation" || is_change(call))
        {
            let facts =
                digest(call, &events[..at])?.into_iter().map(|(name, value)| (name.to_owned(), value));
            let action = EntityUid::from_type_name_and_id(self.action.clone(), EntityId::new(&call.tool));
            let request = Request::new(
                self.agent.clone(),
                action,
                self.agent.clone(),
                Context::from_pairs(facts)?,
                None,
            )?;
            if self.authorizer.is_authorized(&request, &self.policies, &self.entities).decision()
                == Decision::Deny
            {
                denied.push(at);
            }
        }
        Ok(denied)
    }
}

fn digest(call: &Event, earlier: &[Event]) -> Result<Vec<(&'static str, RestrictedExpression)>> {
    let (number, text) = (
        |n: usize| RestrictedExpression::new_long(n as i64),
        |text: &str| RestrictedExpression::new_string(text.into()),
    );
    if !is_change(call) {
        let booking: Booking = serde_json::from_str(&call.args)?;
        let kinds = [
            ("certificates", "certificate_"),
            ("credit_cards", "credit_card_"),
            ("gift_cards", "gift_card_"),
        ];
        let paid = kinds.map(|(name, kind)| (name, number(booking.paid_by(kind))));
        return Ok(paid.into_iter().chain([("passengers", number(booking.passengers.len()))]).collect());
    }
    let change: Reservation = serde_json::from_str(&call.args)?;
    let shown = last_shown(change.reservation_id, earlier);
    let seen = RestrictedExpression::new_set(shown.as_ref().map(|shown| text(shown.reservation_id)));
    let mut facts = vec![("reservation_id", text(change.reservation_id)), ("seen", seen)];
    if let Some(shown) = shown.filter(|_| call.tool == "update_reservation_flights") {
        let [old, new] = [&shown, &change].map(|reservation| text(&format!("{:?}", reservation.flights)));
        facts.extend([("cabin", text(shown.cabin)), ("old_flights", old), ("new_flights", new)]);
    }
    Ok(facts)
}
