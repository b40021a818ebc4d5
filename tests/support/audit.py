"""Checks that a session's counts of records agree with the records that it holds."""

from collections import Counter
from typing import Any

from support.grpc_client import GrpcClient
from support.record_kinds import Kind

Identity = tuple[int, ...]
_FIRST_CATALOG_KIND = 32


def _identity(record: Any) -> Identity | None:
    """Ids start again after an exec, so an identity includes the time. Samples have none."""
    if record.kind == Kind.KERNEL_DISPATCH:
        return record.kind, record.pid, record.dispatch.id, record.dispatch.submit_ns
    if record.kind in (Kind.HSA_CALL, Kind.MEMORY_COPY):
        return record.kind, record.pid, record.correlation_id, record.start_ns
    return None


def audit(client: GrpcClient, session: Any) -> set[Identity]:
    """Fetches a session that has ended, and returns the identities of its records."""
    records = [
        record
        for response in client.call("FetchRecords", id=session.id)
        for record in response.records
        if record.kind < _FIRST_CATALOG_KIND
    ]
    account = session.completeness
    assert account.produced == account.delivered + account.dropped, session
    assert len(records) == account.delivered - account.evicted, (len(records), session)
    assert not (account.complete and account.dropped), session
    identities = Counter(filter(None, map(_identity, records)))
    twice = [identity for identity, count in identities.items() if count > 1]
    assert not twice, f"session {session.id} has these twice: {twice[:5]}"
    return set(identities)
