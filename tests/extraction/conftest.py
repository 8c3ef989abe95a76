from functools import partial

import pytest

from tests.support.drivers import CALL_STYLES, run_extraction_with


@pytest.fixture(params=CALL_STYLES)
def run_extraction(request):
    return partial(run_extraction_with, request.param)
