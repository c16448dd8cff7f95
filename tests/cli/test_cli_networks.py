import networkx as nx
import pandas as pd
import pytest
from labs import FIELD

from jaxsim import InputError, JaxsimWarning, Network
from jaxsim.cli.inputs import read_network
from jaxsim.cli.options import build_model

PATH = Network.from_edges([(0, 1), (1, 2)], 3)
RING = Network.convert(nx.cycle_graph(6))


@pytest.fixture
def read(tmp_path):
    def from_text(text, name="edges.txt", agents=None, **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_network(tmp_path / name, agents, **options)

    return from_text


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n1,2\n",
        "1 2\n2  3\n",
        "0 1 {}\n1 2 {}\n",
        "0 1 1\n1 2 1.0\n",
        "10\t25\n25\t1e+05\n",
        "\ufeffone;other\r\n0;1\r\n\r\n1;2\r\n",
        "# 3 nodes\n#FromNodeId\tToNodeId\n0\t1\n1\t2\n",
        "Friends in May\nSource, Target\n0, 1\n1, 2\n",
        "Friends, May 2024\n0 1\n1 2\n",
        "3\n0 1\n1 2\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n",
        "a b,c\nc,d\n",
        "#a,#b\n#b,#c\n",
        "V1,V2\nV2,V3\n",
        "target,source\na,b\nb,c\n",
        "from,to\na,b\nfrom,to\nb,c\n",
        "Friends, May\nfrom,to\na,b\nb,c\n",
        '"","V1","V2"\n"1","a","b"\n"2","b","c"\n',
        '"V1" "V2"\n"1" "a" "b"\n"2" "b" "c"\n',
        ",0,1\n0,5,6\n1,6,7\n",
        ",source,target\n0,5,6\n1,6,7\n",
    ],
)
def test_an_edge_list_as_people_save_it(read, text):
    assert read(text) == PATH


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("edges_r_header.csv", {}),
        ("edges_name_header.csv", {"header": True}),
        ("edges_gaps.txt", {}),
        ("edges_weighted.csv", {"drop_weights": True}),
        ("ring.gml", {}),
    ],
)
def test_rings_from_the_field(name, options):
    assert read_network(FIELD / name, None, **options) == RING


@pytest.mark.parametrize(
    ("text", "as_header", "as_edge"),
    [
        ((FIELD / "edges_name_header.csv").read_text(), (6, 6), (8, 7)),
        ((FIELD / "edges_counts_line.txt").read_text(), (6, 5), (6, 6)),
        ("nodes edges\n6 3\n1 2\n2 3\n4 5\n", (6, 3), (6, 4)),
        ("8 2\n1 2\n2 3\n", (8, 2), (4, 3)),
        ("0,1\na,b\nb,c\n", (3, 2), (5, 3)),
        ("V1,V2\nV3,V4\n", (2, 1), (4, 2)),
    ],
)
def test_a_doubtful_first_row_needs_the_option(read, text, as_header, as_edge):
    with pytest.raises(InputError, match="row [12]: .* may be .*--network-header .*--no-network-header"):
        read(text)
    networks = [read(text, header=header) for header in (True, False)]
    assert [(network.agents, network.offsets[-1] // 2) for network in networks] == [as_header, as_edge]


@pytest.mark.parametrize(
    "text",
    [
        "0 1 0.5\n1 2 3\n",
        "0 1 {'weight': 3}\n1 2 {}\n",
        "Id,Source,Target,Type,Weight\n0,a,b,Undirected,2\n1,b,c,Undirected,1\n",
        '"","from","to","n"\n"1",4,5,2\n"2",5,6,2\n',
    ],
)
def test_weights_are_dropped_only_on_request(read, text):
    with pytest.raises(InputError, match="--drop-weights"):
        read(text)
    assert read(text, drop_weights=True) == PATH


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1\n2\n", "row 2: an edge needs two"),
        ("Ash\nElm\nRed Oak\n", "row 1: an edge needs two"),
        ("0\n1\n", "one column"),
        ("0,1\n1,2\n2,x\n", "row 3: a node is not a whole number"),
        ("x,1\n1,2\n2,3\n", "row 1: a node is not a whole number"),
        ("", "no rows"),
        ("from,to\n", "no rows"),
        ("a,b,1\nb,c,0\n", "row 2: the weight is 0"),
        ('a,b\nb,"c\nc,d"\nd,a\n', "row 2: a stray quotation mark"),
        ("0,1,0,0,1\n1,0,1,0,0\n0,1,0,1,0\n0,0,1,0,1\n1,0,0,1,0\n", "looks like a matrix"),
    ],
)
def test_bad_edge_lists(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, drop_weights=True)


def test_numbered_nodes_keep_their_places_in_a_given_population(read):
    assert read("0 1\n1 4\n") == PATH
    assert read("0 1\n1 4\n", agents=6) == Network.from_edges([(0, 1), (1, 4)], 6)
    with pytest.raises(InputError, match="has 3 nodes, but agents is 2"):
        read("0 1\n1 4\n", agents=2)


def test_a_workbook_of_edges(tmp_path):
    pd.DataFrame({"V1": ["a", "b"], "V2": ["b", "c"]}).to_excel(tmp_path / "edges.xlsx", startrow=2)
    assert read_network(tmp_path / "edges.xlsx", None) == PATH


@pytest.mark.parametrize(
    ("name", "write"), [("a.gml", nx.write_gml), ("a.graphml", nx.write_graphml), ("a.net", nx.write_pajek)]
)
def test_graph_files_keep_lone_nodes(tmp_path, name, write):
    graph, path = nx.empty_graph(12), tmp_path / name
    graph.add_edges_from([(1, 2), (2, 10)])
    write(graph, path)
    assert read_network(path, None) == Network.convert(graph)
    write(nx.DiGraph([(0, 1, {"weight": 2.5}), (1, 2)]), path)
    with pytest.raises(InputError, match="weight 2.5.*--drop-weights"):
        read_network(path, None)
    with pytest.warns(JaxsimWarning, match="both ways"):
        assert read_network(path, None, drop_weights=True) == PATH
    path.write_text("0 1\n")
    with pytest.raises(InputError, match="cannot read"):
        read_network(path, None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.net", "% bare\n*Vertices 3\n*Arcs\n*Edges\n1 2\n2 3\n"),
        (
            "a.net",
            '*Vertices 3\r\n1 "Al"\r\n2 "Al"\r\n3 "Bo"\r\n*Edges :1 "kin"\r\n1 2 1\r\n*Edges :2\r\n2 3\r\n',
        ),
        ("a.net", "*Vertices 3\n*Matrix\n0 1 0\n1 0 1\n0 1 0\n"),
        (
            "a.gml",
            'Creator "é"\ngraph\n[ node [ id 1 ] node [ id 2 ] node [ id 5 ] edge [ source 1 target 2 ]'
            " edge [ source 2 target 1 ] edge [ source 2 target 5 value 1 ] ]",
        ),
    ],
)
def test_graph_files_as_they_are_published(read, name, text):
    assert read(text, name) == PATH


@pytest.mark.parametrize(
    ("text", "message"), [("*Edgeslist\n1 2 3\n", r"section \*edgeslist"), ("*Edges\n1 4\n", "beyond its 3")]
)
def test_pajek_files_that_would_be_misread(read, text, message):
    with pytest.raises(InputError, match=message):
        read(f"*Vertices 3\n{text}", "a.net", drop_weights=True)


def test_an_odd_population_is_told_how_to_add_an_agent():
    with pytest.raises(InputError, match="5 nodes.*--set agents=6 adds a lone agent"):
        build_model("dictator", None, None, network=FIELD / "edges_odd.txt")
    assert build_model("dictator", None, ["agents=6"], network=FIELD / "edges_odd.txt").network.agents == 6


def test_sensitivity_takes_the_options_and_counts_the_network(cli):
    line = "sensitivity dictator --bounds w_emp_neg=0:1 --output mean_donation --samples 256 --set rounds=2"
    status, out, _ = cli(f"{line} --drop-weights --network-header --network", FIELD / "edges_weighted.csv")
    assert (status, out.splitlines()[0]) == (0, "Network: 6 nodes, 6 edges.")
