"""The ids of HIP's streams and graphs, and the names that a program gives, on real runtimes."""

from support.runtime import ALL_RUNTIMES, on


def launches(product, capture, columns):
    """For each launch of the program's kernel, in order: its number, and those columns."""
    sql = f"SELECT grid_x, {columns} FROM kernels WHERE name = 'numbered()' ORDER BY dispatch_id"
    return [tuple(row.values()) for row in product.json("query", capture.path, sql)["rows"]]


@on(*ALL_RUNTIMES)
def test_a_streams_id_is_never_shared_or_reused(product, runtime):
    product.node.gpus = 2
    capture, _ = product.run(runtime.program("hip_identities"), "streams")
    streams = dict(pairs := launches(product, capture, "stream_id"))
    assert pairs == [pair for pair in streams.items() for _ in range(2)]
    assert len(set(streams.values()) - {0}) == len(streams) == 2 + 3 + 8


@on(*ALL_RUNTIMES)
def test_the_kernels_of_a_graph_say_which_graph_and_node_they_are(product, runtime):
    capture, _ = product.run(runtime.program("hip_identities"), "graphs")
    assert launches(product, capture, "graph_id, graph_node") == [
        launch
        for graph in (1, 2)
        for launch in [(node, graph, node) for node in (1, 2, 3)] * 2 + [(4, None, None)]
    ]


def test_the_copies_of_a_graph_are_nodes_on_its_stream(product, runtime):
    capture, _ = product.run(runtime.program("hip_graph"), "2")
    sql = """
        SELECT DISTINCT graph_node, name, stream_id FROM (
          SELECT graph_node, name, stream_id FROM kernels WHERE name NOT LIKE '%rocclr%'
          UNION SELECT graph_node, name, stream_id FROM memory_copies)
        WHERE graph_node ORDER BY 1"""
    rows = product.json("query", capture.path, sql)["rows"]
    assert [row["graph_node"] for row in rows] == [1, 2, 3, 4, 5]
    assert [row["name"] for row in rows] == [
        "MEMORY_COPY_HOST_TO_DEVICE", "forward(int*)", "backward(int*)", "update(int*)",
        "MEMORY_COPY_DEVICE_TO_HOST",
    ]
    assert len({row["stream_id"] for row in rows}) == 1


def test_names_that_were_given_long_before_a_session_reach_it(product, runtime):
    product.node.gpus = 2
    product.start_daemon()
    program = product.spawn(
        runtime.program("hip_identities"), "names", env={"HIP_VISIBLE_DEVICES": "1"}
    )
    while program.read_line() != "ready":
        pass
    session = product.start("--pid", str(program.pid))
    program.send("go")
    assert "roctx stream upload" in program.finish(), "the library still gets its calls"
    product.await_end(session)
    capture = product.fetch(session)

    assert launches(product, capture, "thread_name, iif(stream GLOB 'Stream *', '', stream)") == [
        (1, "trainer", "compute"), (2, "loader", "upload"), (3, "named late", ""), (4, None, "")
    ]
    (gpu,) = {row["Agent_Id"] for row in capture.rows("kernel_trace")}
    named = [row for row in capture.rows("name_info") if row["Kind"] == "AGENT"]
    assert [(f"Agent {row['Id']}", row["Name"]) for row in named] == [(gpu, "left")]
    trace = product.directory / "names.json"
    product.ctl("export", capture.path, "-f", "chrome", "-o", trace)
    assert '"GPU 1 (left) of worker 0"' in trace.read_text()
