"""What a process is: its variables, and what steady, dynamic and curve each mean."""

from simshot.process.description import FileFormat, Process, Role, Variable
from simshot.process.settings import Settings

__all__ = ["FileFormat", "Process", "Role", "Settings", "Variable"]
