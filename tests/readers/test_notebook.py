import json

import pytest

from tests.readers.reading import holding, read, sliced


def notebook(indent):
    cells = []
    for number in range(40):
        plot = {
            "output_type": "display_data",
            "data": {"image/png": "iVBOR" * 900, "text/plain": ["<Figure>"]},
        }
        printed = {"output_type": "stream", "text": f"accuracy of model{number}: 0.{number + 50}\n"}
        cells.append({"cell_type": "markdown", "source": [f"## Step {number}\n", "\n", "Fit it again."]})
        code = [f'model{number} = fit("data")\n', f"report(model{number})"]
        cells.append({"cell_type": "code", "outputs": [printed, plot], "source": code})
    error = {"output_type": "error", "ename": "KeyError", "evalue": "'age'", "traceback": ["\x1b[31m…"]}
    cells.append({"cell_type": "code", "outputs": [error], "source": "table['age']"})
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=indent)


@pytest.mark.parametrize("indent", [1, None])
def test_cells_are_text_under_their_headings_without_images(workspace, indent):
    reading = read(notebook(indent), "a.ipynb")
    assert reading.summary == "notebook, 41 code cells, 40 markdown cells"
    code = holding(reading, "model7 =")
    assert (code.text, code.title, code.label) == (
        'model7 = fit("data")\nreport(model7)',
        "Step 7",
        "cell 16",
    )
    assert not any("iVBOR" in unit.text for unit in reading.units)
    assert "model23: 0.73" in sliced(workspace, "a.ipynb", notebook(indent), "accuracy of model23")
    assert "KeyError: 'age'" in sliced(workspace, "a.ipynb", notebook(indent))


@pytest.mark.parametrize("cells", [[], [1, None], [{"source": 3, "outputs": [1, {"data": 2}]}]])
def test_a_notebook_without_text_is_json(cells):
    assert read(json.dumps({"cells": cells, "nbformat": 4}), "a.ipynb").format == "json"
