"""A version's rates for the length of one piece of bulk work, in each process that shares it."""

from rating.books.cache import loaded_rates
from rating.books.models import Version
from rating.core.problems import VersionConflict


class HeldRates:
    """A draft stays as it was when the work began, whatever is edited meanwhile."""

    def __init__(self, version: Version) -> None:
        self._version, self.rates = version, loaded_rates(version)

    def __getstate__(self) -> Version:
        return self._version

    def __setstate__(self, version: Version) -> None:
        self._version, self.rates = version, loaded_rates(version)
        unchanged = Version.objects.filter(pk=version.pk, revision=version.revision, number=None)
        if version.is_draft and not unchanged.exists():
            raise VersionConflict(f"{version.book} {version} has changed since the work began.")
