"""Why a situation has not fired for an entity, or when it will."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from bpmn.errors import Rejection
from bpmn.feel import Name, walk
from orchestrator.events import stored
from orchestrator.monitors.models import Derivation, RuleFailure
from orchestrator.rules import Event
from orchestrator.rules.derivations import Row, Table
from orchestrator.rules.firing import id_for
from orchestrator.rules.times import to_us
from orchestrator.situations.conditions import Condition, Remark, conditions_in
from orchestrator.situations.looking import EVENTS_MAX, Lookout, Sight
from orchestrator.situations.phrases import Speaker
from orchestrator.situations.tables import names_read, once_words, trigger_words
from orchestrator.situations.timers import Pending
from orchestrator.situations.wording import key_words, noun


class State(StrEnum):
    """In the order in which a row speaks for its rule."""

    SET_ASIDE = "set aside"
    FIRED = "fired"
    WAITING = "waiting"
    HELD_BACK = "held back"
    MET = "met"
    UNKNOWN = "unknown"
    NOT_MET = "not met"
    OVERTAKEN = "overtaken"
    NO_EVENT = "no event"


@dataclass(frozen=True)
class RowAnswer:
    number: int
    trigger: str
    state: State
    why: Remark
    as_of: Remark | None = None
    """When it is judged, if that is not now."""
    conditions: list[Condition] = field(default_factory=list)


@dataclass(frozen=True)
class Answer:
    situation: str
    last_fired_at: datetime | None
    rows: list[RowAnswer]

    @property
    def nearest(self) -> RowAnswer:
        """Of rows alike, the one that gets furthest, as the first condition tends to test the state."""
        return min(
            self.rows, key=lambda row: (list(State).index(row.state), [not c.holds for c in row.conditions] + [0])
        )


@dataclass(frozen=True)
class Inquiry:
    lookout: Lookout
    by: str
    key: str
    timers: list[Pending]

    def answers(self) -> list[Answer]:
        """For each situation that this kind of entity can set off."""
        file = self.lookout.file
        answers = []
        for name, rows in file.situations.items() if file.monitor else ():
            if explained := [self.explain(row) for row in rows if self.findable(*row.each)]:
                last = self.latest(name)
                answers.append(Answer(name, file.time(last.time_us) if last else None, explained))
        return answers

    def findable(self, *types: str) -> list[str]:
        return [name for name in types if name in self.lookout.file.entity_kinds[self.by]]

    def latest(self, *types: str) -> Event | None:
        return next(iter(self.lookout.past.newest(self.findable(*types), self.by, self.key, 1)), None)

    def table_of(self, row: Row, trigger: str) -> Table:
        return next(table for table in self.lookout.evaluator.rules.tables[trigger] if row in table.rows)

    def explain(self, row: Row) -> RowAnswer:
        speaker = Speaker(self.lookout.file.rules, row)
        nothing = Remark(f"this {key_words(self.by)} has had no {noun(row.each)}")
        answer = RowAnswer(row.number, trigger_words(speaker), State.NO_EVENT, nothing)
        try:
            if trigger := self.latest(*row.each):
                return self.for_trigger(answer, speaker, trigger)
            return self.for_none(answer, speaker)
        except Rejection as error:
            return replace(answer, state=State.UNKNOWN, why=Remark(f"it cannot be evaluated: {error}"))

    def for_none(self, answer: RowAnswer, speaker: Speaker) -> RowAnswer:
        """A condition that needs only the key can be judged all the same."""
        row, now_us = speaker.row, self.lookout.file.now_us
        if reads_event(speaker) or row.after_us or row.at or not self.by.isidentifier():
            return answer
        made_up = Event(self.findable(*row.each)[0], "", now_us, {self.by: self.key})
        sight = self.lookout.sight(self.table_of(row, made_up.type), made_up, now_us)
        if is_partial(sight, speaker):
            return answer
        sight.holds(row)
        return replace(answer, conditions=list(conditions_in(sight, speaker)))

    def for_trigger(self, answer: RowAnswer, speaker: Speaker, trigger: Event) -> RowAnswer:
        row, file = speaker.row, self.lookout.file
        timers = [timer for timer in self.timers if row in timer.table.rows]
        # The first timer that will fire tells most. Else the next one due, but only the latest can find an absence.
        conditions_said = speaker.conditions(row.when.expression.text) if row.when else ()
        is_absence = any(speaker.absence(node) for node, _ in conditions_said)
        telling = [t for t in timers if t.row == row.number] + [
            t for t in timers if t.trigger == trigger or not is_absence
        ]
        trigger = telling[0].trigger if telling else trigger
        table, latest = self.table_of(row, trigger.type), f"the latest {noun([trigger.type])}"
        if failure := RuleFailure.objects.filter(monitor=file.monitor, rule=row.rule, position=trigger.position).last():
            return replace(answer, state=State.SET_ASIDE, why=Remark(f"{latest} was set aside: {failure.reason}"))
        if telling:
            time_us, as_of = to_us(telling[0].due), "as it will stand if nothing else happens by"
            going_by = "going by its latest timers only, and " if telling[0].may_be_more and not is_absence else ""
            met = State.WAITING, Remark(f"{going_by}unless something else happens, it fires on", telling[0].due)
        elif table.moment or reads_event(speaker):
            time_us = self.lookout.due_us(table, trigger)
            as_of = f"for {latest}, on"
            met = State.MET, Remark(f"{latest} would meet the rule now, but did not fire it at the time")
        else:
            time_us, as_of = file.now_us, ""
            met = State.MET, Remark(f"it is judged at the next {noun(row.each)}, and its conditions hold now")

        sight = self.lookout.sight(table, trigger, time_us, as_it_came=bool(as_of))
        if is_partial(sight, speaker):
            crowded = f"a window has more than {EVENTS_MAX:,} events, which is too many to judge here"
            return replace(answer, state=State.UNKNOWN, why=Remark(crowded))
        holds, conditions = sight.holds(row), list(conditions_in(sight, speaker))
        fired = firing_of(table, row, trigger)
        if fired and (holds or as_of):
            state, why = State.FIRED, Remark("it fired on", file.time(fired.time_us))
        else:
            state, why = verdict(sight, row, holds, conditions) or met
        return RowAnswer(
            row.number, answer.trigger, state, why, Remark(as_of, file.time(time_us)) if as_of else None, conditions
        )


def verdict(sight: Sight, row: Row, holds: bool, conditions: list[Condition]) -> tuple[State, Remark] | None:
    """What keeps the row from firing, if anything does."""
    if not holds:
        return State.NOT_MET, next((c.shortfall for c in conditions if not c.holds), Remark("its condition is not met"))
    if (first := sight.first_match()) is not row:
        return State.OVERTAKEN, Remark(
            f"row {first.number} matches first" if first else "a later version replaces its event"
        )
    if until_us := sight.quiet_until_us():
        return State.HELD_BACK, Remark(
            f"it fires {once_words(row)}, so not again before", sight.lookout.file.time(until_us)
        )
    return None


def reads_event(speaker: Speaker) -> bool:
    formulas = [*dict(speaker.row.let).values(), speaker.row.when] if speaker.row.when else []
    return any(Name("event") in walk(speaker.tree(formula.expression.text)) for formula in formulas if formula)


def is_partial(sight: Sight, speaker: Speaker) -> bool:
    windows = names_read(speaker.rules, sight.table.rows[: sight.table.rows.index(speaker.row) + 1])
    return any(sight.held(name).is_partial for name in windows & speaker.rules.windows.keys())


def firing_of(table: Table, row: Row, trigger: Event) -> Event | None:
    id = id_for(table.moment, trigger)
    event = stored.with_ids(row.rule, [id]).get(id)
    is_its = isinstance(event, Event) and Derivation.objects.filter(position=event.position, row=row.number).exists()
    return event if is_its and isinstance(event, Event) else None
