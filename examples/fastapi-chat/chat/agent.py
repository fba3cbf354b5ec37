"""Answers one input. It runs from the top after a crash, an approval or a retry, and the steps that ended replay."""

import itertools

import sessiond

from . import model, tools
from .messages import Event, Message, from_events, question, shorten, tool_result


@sessiond.durable
async def answer(turn: sessiond.RunningTurn) -> str:
    history = [Message.model_validate_json(stored) for stored in turn.history]

    async def add(message: Message) -> None:
        history.append(message)
        turn.history.append(message.to_json())
        # Outside any step, so that a new attempt also sends what it only replays.
        if not message.recalled:
            await turn.emit(Event(message=message).to_json())

    # What the model has refused as too long or unreadable would fail every later turn too.
    refused = any(each.error and each.error.reason == model.REFUSED for each in turn.unfinished)
    for unfinished in turn.unfinished:
        for message in recall(unfinished, {message.id for message in history}, briefly=refused):
            await add(message)
    await add(question(turn.input, turn.step_key("question")))

    for number in itertools.count(1):
        turn.budget.check()
        name = f"model-{number}"
        reply = await turn.step(name, model.reply, turn, history, turn.step_key(name), repeatable=True)
        await add(reply)
        for call in reply.calls:
            await add(tool_result(call.id, await tools.run(turn, call)))

        steering = await turn.take_input(f"steering-{number}")
        for index, text in enumerate(steering):
            await add(question(text, turn.step_key(f"steering-{number}-{index}")))
        if not reply.calls and not steering:
            break
    return reply.content


def recall(unfinished: sessiond.UnfinishedTurn, known: set[str], *, briefly: bool) -> list[Message]:
    """Return what the history lacks of a turn that failed or was stopped. It has what came before an approval."""
    messages = from_events(unfinished.partial) or [question(unfinished.input, unfinished.turn_id)]
    # A tool that Stop overtook has finished unseen, and the model must not think that it never ran.
    messages += [tool_result(call_id, result) for call_id, result in tools.results_in(unfinished.steps)]
    messages = list({message.id: message for message in messages if message.id not in known}.values())
    if briefly:
        for message in messages:
            message.content, message.files = shorten(message.content, 1000), []
    if messages:
        messages.append(Message(id=f"end-{unfinished.turn_id}", role="assistant", content="[This answer was cut off.]"))
    return [message.model_copy(update={"recalled": True}) for message in messages]
