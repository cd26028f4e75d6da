"""Legacy mode: perceive, answer, verify, and answer again if the check fails."""

from loaders.contract import Host, Job, Outcome, TaskLimits
from loaders.session import CONTEXT, Held, Session, run_session
from sandbox import ChildFailed, Sandbox

ATTEMPTS = 3
_QUOTED_CHARS = 2000


async def run_legacy(job: Job, host: Host, sandbox: Sandbox, limits: TaskLimits) -> Outcome:
    return await run_session(_legacy, job, host, sandbox, limits)


async def _legacy(session: Session) -> Outcome:
    perceived = session.hold("perception", CONTEXT)
    for attempt in range(1, ATTEMPTS + 1):
        answer, verified = await _answer(session, perceived)
        if verified:
            return Outcome(status="answered", answer=answer)
        session.note(f"answer {attempt} failed verification", answer)
        if attempt < ATTEMPTS:
            # The number keeps a retry from being the very request that has just failed.
            feedback = (
                f"Attempt {attempt} failed verification. Check the context and answer again. "
                f"The rejected answer was: {answer[:_QUOTED_CHARS]}"
            )
            session.annotate(perceived, "retry_feedback", feedback)
    return Outcome(status="blocked", detail=f"verification turned down all {ATTEMPTS} answers")


async def _answer(session: Session, perceived: Held) -> tuple[str, bool]:
    draft = session.hold("cognition", session.job.query, perceived, returns=str)
    verdict = session.hold("verification", draft, CONTEXT, returns=bool)
    match await session.fetch(draft, verdict):
        case [str(answer), bool(verified)]:
            return answer, verified
    raise ChildFailed("bad frame", "sent a result of cognition that has the wrong type")
