"""Files and folders: finding programs, pairing them, running them, and writing them back safely."""

from codemotion.project.files import STANDARD_INPUT, ShaderFile
from codemotion.project.jobs import Job, ProjectPair
from codemotion.project.loading import Project, load_project
from codemotion.project.problems import Problem
from codemotion.project.settings import Settings

__all__ = [
    "STANDARD_INPUT",
    "Job",
    "Problem",
    "Project",
    "ProjectPair",
    "Settings",
    "ShaderFile",
    "load_project",
]
