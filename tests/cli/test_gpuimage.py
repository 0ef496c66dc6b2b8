"""GPUImage: over a hundred fragment shaders that share a few vertex shaders, under other names."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from codemotion.project import Settings, load_project
from tests.support.small_project import make, optimize

FOLDER = "BradLarson/GPUImage2/framework/Source/Operations/Shaders"
CONFIGURATION = """version = 1
target = "sgx"

[[pair]]
vertex = [
    "OneInput.vsh", "TwoInput.vsh", "ThreeInput.vsh",
    "NearbyTexelSampling.vsh", "ErosionDilation?.vsh",
]
fragment = "*.fsh"
fallback = true
"""


def test_one_command_does_it_and_a_second_finds_nothing():
    if not (root := os.environ.get("CODEMOTION_REAL_SHADERS")):
        pytest.skip("CODEMOTION_REAL_SHADERS does not name the checkouts of real shaders")
    desktop = shutil.ignore_patterns("*_GL.fsh")  # a whole checkout has each beside its ES twin
    shutil.copytree(
        Path(root, FOLDER), ".", ignore=desktop, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    make({"codemotion.toml": CONFIGURATION})
    result = optimize(".", "--in-place", "--format=json")
    assert "did not verify" not in result.stderr
    pairs = json.loads(result.stdout)["pairs"]
    partners = Counter(pair["vertex"] for pair in pairs)
    assert (partners["OneInput.vsh"], partners["TwoInput.vsh"], partners[None]) == (52, 31, 3)
    assert sum(pair["gain_from_motion"] > 0 for pair in pairs) >= 5
    optimize(".", "--check")


def test_with_its_profile_the_code_binds_every_shader():
    if not (root := os.environ.get("CODEMOTION_REAL_SHADERS")):
        pytest.skip("CODEMOTION_REAL_SHADERS does not name the checkouts of real shaders")
    project = load_project([Path(root, FOLDER).parents[1]], Settings(host="gpuimage"))
    # The blurs' builders return Passthrough, so it may meet any vertex shader that they build.
    others = (pair.fragment for pair in project.pairs if pair.paired_by != "code")
    assert {each.file.found.name for each in others} == {"PassthroughFragmentShader"}
    partners = {Path(pair.fragment.label).name: pair.vertex_name for pair in project.pairs}
    assert partners["Toon_GLES.fsh"].endswith("NearbyTexelSampling.vsh")
    # Its class defaults to another.
    assert partners["DirectionalNonMaximumSuppression_GLES.fsh"].endswith("OneInput.vsh")
