"""Building tank.c into an FMU, against the standard's headers as FMPy ships them."""

import subprocess
import zipfile
from pathlib import Path

import fmpy

HERE = Path(__file__).resolve().parent
HEADERS = Path(fmpy.__file__).parent / "c-code"
FIXED = 'causality="parameter" variability="fixed"'
# In the order of the C file's enum: the name, what it is, and the attributes of its value.
VARIABLES = [
    ("heat", 'causality="input"', 'start="0"'),
    ("T", 'causality="output" initial="exact"', 'start="20"'),
    ("der(T)", "", 'derivative="{state}"'),
    ("loss", FIXED, 'start="2"'),
    ("tank.capacity", FIXED, 'start="100"'),
    ("ambient", FIXED, 'start="20"'),
    ("trip", FIXED, 'start="1e9"'),
]


def description(version, interface):
    steps = 'canHandleVariableCommunicationStepSize="true"' * (interface == "CoSimulation")
    if version == 2:
        head = 'fmiVersion="2.0" guid="tank" numberOfEventIndicators="1"'
        line = '<ScalarVariable name="{}" valueReference="{}" {}><Real {}/></ScalarVariable>'
        more = ""
        structure = '<Outputs><Unknown index="2"/></Outputs><Derivatives><Unknown index="3"/></Derivatives>'
    else:
        head = 'fmiVersion="3.0" instantiationToken="tank"'
        line = '<Float64 name="{}" valueReference="{}" {} {}/>'
        more = line.format("time", 7, 'causality="independent"', "") + line.format("margin", 8, "", "")
        parts = {"Output": 1, "ContinuousStateDerivative": 2, "EventIndicator": 8}
        structure = "".join(f'<{part} valueReference="{at}"/>' for part, at in parts.items())
    variables = "".join(
        line.format(name, at, kind, value.format(state=2 if version == 2 else 1))
        for at, (name, kind, value) in enumerate(VARIABLES)
    )
    return (
        f'<fmiModelDescription modelName="tank" {head}><{interface} modelIdentifier="tank" {steps}/>'
        f"<ModelVariables>{variables}{more}</ModelVariables><ModelStructure>{structure}</ModelStructure>"
        "</fmiModelDescription>"
    )


def unused_functions(version):
    """The standard wants every function exported. Those that the tank has no use for give an error."""
    source = (HERE / "tank.c").read_text()
    header = (HEADERS / f"fmi{version}Functions.h").read_text()
    names = [line.split()[1] for line in header.splitlines() if "FullName(fmi" in line]
    unused = [name for name in names if f"{name}(" not in source and f"F({name[4:]})(" not in source]
    return "".join(f"int {name}(void) {{ return 3; }}\n" for name in unused)


def build(folder, version=2, interface="CoSimulation"):
    library, stubs, path = folder / "tank.so", folder / "unused.c", folder / "tank.fmu"
    stubs.write_text(unused_functions(version))
    options = ["-shared", "-fPIC", f"-I{HEADERS}", *["-DFMI3"] * (version == 3)]
    subprocess.run(["gcc", *options, HERE / "tank.c", stubs, "-lm", "-o", library], check=True)
    platform = fmpy.platform if version == 2 else fmpy.platform_tuple
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("modelDescription.xml", description(version, interface))
        archive.write(library, f"binaries/{platform}/tank{fmpy.sharedLibraryExtension}")
    library.unlink(), stubs.unlink()
    return path
