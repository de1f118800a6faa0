"""Running a job."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from outsample.core.predictions import Predictions
from outsample.engine.checkpoint import Checkpoint
from outsample.engine.collect import collect
from outsample.engine.job import Block, Job, Options
from outsample.engine.ledger import Ledger
from outsample.engine.progress import progress_bar, wants_bar
from outsample.engine.saved_blocks import job_fingerprint, save_block, saved_blocks
from outsample.engine.schedule import do_unfinished, find_threads, find_workers
from outsample.engine.tasks import make_tasks
from outsample.engine.work import perform


def stream(job: Job, options: Options) -> Iterator[Block]:
    """The job's blocks as they are finished, in any order, for callers that reduce them instead of keeping them."""
    job = replace(job, threads=find_threads(options))
    tasks = make_tasks(job, range(len(job.candidates)), options.shortcuts)
    workers = find_workers(job, tasks, options, bool(options.crashed))
    if workers is None and options.checkpoint is None and not wants_bar(options.progress):
        for task in tasks:
            yield from perform(job, task)
        return
    ledger, checkpoint, isolate = Ledger(job, tasks), None, bool(options.crashed)
    with ExitStack() as stack:
        if options.checkpoint is not None:
            identity = job_fingerprint(job, options.shortcuts)
            checkpoint = stack.enter_context(closing(Checkpoint(options.checkpoint, *identity)))
            yield from filter(None, map(ledger.enter, saved_blocks(checkpoint)))
            if stack.enter_context(checkpoint.running()):
                workers, isolate = find_workers(job, tasks, options, isolate=True), True
        if wants_bar(options.progress):
            stack.enter_context(progress_bar(ledger.share_finished))
        blocks = stack.enter_context(closing(do_unfinished(ledger, workers, options, isolate)))
        for block in filter(None, map(ledger.enter, blocks)):
            if block.crashed:
                options.crashed.update(job.candidates[at].name for at in block.candidates)
            elif checkpoint is not None:
                save_block(checkpoint, block)
            yield block


def cross_predict(job: Job, options: Options) -> Predictions:
    return collect(job, stream(job, options))
