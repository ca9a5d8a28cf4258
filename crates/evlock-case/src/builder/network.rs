//! Follows suspect domains to look-ups and connections.

use std::collections::BTreeSet;

use evlock_artifacts::{Field, Kind};
use evlock_core::Result;

use super::{Builder, MOST_FOR_AN_INDICATOR, indicators};
use crate::{Entry, Subject};

const CONTACTS: [Kind; 2] = [Kind::Connection, Kind::Request];

impl Builder<'_> {
    pub(super) fn network(&mut self, places: &BTreeSet<Subject>) -> Result<()> {
        for place in places {
            for contact in self.any_of(&CONTACTS, place)? {
                self.propose("connected", self.on_its_host(&contact, place), Vec::new());
            }
            for answer in self.proofs("resolved", place, MOST_FOR_AN_INDICATOR)? {
                self.propose("resolved", self.on_its_host(&answer, place), Vec::new());
                indicators(&answer, Field::Ip).try_for_each(|address| self.contacts_with(&address))?;
            }
        }
        Ok(())
    }

    fn on_its_host(&self, entry: &Entry, place: &Subject) -> Subject {
        let mut subject = self.subject(entry, &[]);
        subject.fields.extend(place.fields.clone());
        subject
    }

    /// A contact that names a domain may be with another site at the same address.
    fn contacts_with(&mut self, address: &Subject) -> Result<()> {
        let contacts = self.any_of(&CONTACTS, address)?;
        for contact in contacts.iter().filter(|contact| contact.record.get(Field::Domain).is_none()) {
            self.propose("connected", self.subject(contact, &[Field::Ip, Field::Port]), Vec::new());
        }
        Ok(())
    }
}
