"""The reader of crashes loads between cells, and takes nothing else with it."""

import time

LOADED = "list(__import__('sys').modules)"
IS_DONE = "__import__('rlinspect.ipython').ipython.popup.current._readying.is_done"
READER = "rlinspect.crashes.explaining"
MISMATCH = "import tree\ntree.assert_same_structure([1], [1, 2])"


def wait_until_done(kernel):
    for _ in range(120):
        time.sleep(0.5)
        if kernel.value(IS_DONE):
            return
    raise TimeoutError


def test_it_loads_no_other_package(kernel):
    kernel.run(f"import gymnasium, sys\nbefore = {LOADED}")
    wait_until_done(kernel)
    new = set(kernel.value(LOADED)) - set(kernel.value("before"))
    packages = {name.partition(".")[0] for name in new}
    assert READER in new
    assert packages - set(kernel.value("list(sys.stdlib_module_names)")) == {"rlinspect"}
    assert kernel.last_report() is None


def test_it_waits_for_an_env_library_and_for_the_pop_up_to_be_on(kernel):
    for cell in ("import numpy", "import gymnasium\n%rlpopup off"):
        assert kernel.run(cell).ok
        time.sleep(0.5)
        assert "rlinspect.structure" not in kernel.value(LOADED)
    kernel.run("%rlpopup on")
    wait_until_done(kernel)
    assert READER in kernel.value(LOADED)


def test_it_stands_still_while_a_cell_awaits(kernel):
    kernel.client.execute("import gymnasium")
    assert kernel.run(f"""
        import asyncio
        before = {LOADED}
        await asyncio.sleep(1)
        assert {LOADED} == before
    """).ok


def test_unloading_stops_it(kernel):
    kernel.run("import gymnasium\n%unload_ext rlinspect")
    time.sleep(0.5)
    assert "rlinspect.structure" not in kernel.value(LOADED)


def test_its_failure_is_silent_and_does_not_last(kernel):
    kernel.run("import gymnasium, sys\nsys.modules['rlinspect.envs.vector'] = None")
    wait_until_done(kernel)
    assert READER not in kernel.value(LOADED)
    assert not kernel.run("del sys.modules['rlinspect.envs.vector']").outputs
    assert "wrong-structure" in kernel.run(MISMATCH).text
