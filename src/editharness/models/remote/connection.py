"""One try at one address, with whatever goes wrong put in this product's terms."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import httpx2

from editharness.errors import Failure
from editharness.models.remote.adapter import Adapter, Call, Completion
from editharness.models.remote.addresses import Address
from editharness.models.remote.faults import HttpError, Silent, Transient, Unreachable, diagnose
from editharness.models.remote.limits import RequestLimits

T = TypeVar("T")
U = TypeVar("U")
_SECONDS_TO_CONNECT = 10


class Connection:
    """Needs no key until it first sends, so that a warm cache works without one."""

    def __init__(
        self, adapter: type[Adapter], name: str, address: Address, limits: RequestLimits, *, hosted: bool
    ) -> None:
        self._adapter_type = adapter
        self._name = name
        self._address = address
        self._limits = limits
        self._hosted = hosted

    def send(self, call: Call) -> Completion:
        return self._try(self._adapter.send, call)

    def describe(self, reply: Completion) -> str:
        return self._try(self._adapter.describe, reply)

    def _try(self, work: Callable[[T], U], given: T) -> U:
        try:
            return work(given)
        except HttpError as error:
            fault = diagnose(error, self._name, self._address)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            fault = Unreachable(f"no connection: {error}")
        except httpx2.TimeoutException:
            fault = Silent(f"timed out after {self._limits.timeout:g} s")
        except httpx2.RequestError as error:
            fault = Transient(f"the connection broke: {self._address.redact(str(error))}")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            fault = Failure(
                f"{self._address.url} did not answer in the format of {self._name} ({type(error).__name__})"
            )
        # Raised out here, so that it does not carry the SDK's error, which holds the request and its key.
        raise fault

    @cached_property
    def _adapter(self) -> Adapter:
        timeout = self._limits.timeout
        http = httpx2.Client(
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _SECONDS_TO_CONNECT)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=self._limits.concurrency),
            # A redirect would take the images, and some providers' keys, to another host.
            follow_redirects=False,
        )
        return self._adapter_type(self._name.partition(":")[2], self._address, http, hosted=self._hosted)
