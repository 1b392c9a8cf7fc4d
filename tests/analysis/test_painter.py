import pytest

import surveytopics as st
from surveytopics.analysis.figures import painter
from surveytopics.analysis.figures.painter import Sketch, painter_aside, painting_here


def test_the_second_process_draws_the_same_bytes(demo_fit, tmp_path, monkeypatch):
    sketch = Sketch("shares", demo_fit.shares("party"), top=3)
    with painting_here({tmp_path / "here.png": sketch}):
        pass
    monkeypatch.setattr(painter, "_paint", lambda _: pytest.fail("drawn here"))
    with st.using_workers(2), painter_aside() as aside, aside({tmp_path / "aside.png": sketch}):
        pass
    assert (tmp_path / "aside.png").read_bytes() == (tmp_path / "here.png").read_bytes()


def test_its_failure_is_raised_here(demo_fit, tmp_path):
    sketches = {tmp_path / "missing" / "shares.png": Sketch("shares", demo_fit.shares())}
    with pytest.raises(FileNotFoundError), st.using_workers(2), painter_aside() as aside, aside(sketches):
        pass
