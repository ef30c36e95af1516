def test_a_reload_says_what_it_did_and_what_it_left(make_terminal):
    run = make_terminal()
    assert "not started from a configuration file" in run("reload", status=2)
    run.bench.edit_file()
    assert "boltwatch.toml has nothing to apply" in run("reload")
    run.bench.edit_file(rigs=[{"name": "bench"}, {"name": "fan"}], server={"port": 9})
    assert run("reload", status=1).splitlines()[1:] == [
        "bench: commissioning_segments from 30 to 60.",
        "fan: Added, with no history.",
        "Not applied until a restart: server.port",
    ]
    run.bench.edit_file(rigs=[{"nmae": "fan"}])
    assert "rigs[0].nmae: unknown key" in run("reload", status=2)
