from pathlib import Path

from setuptools import find_packages, setup

# Nets and solvers lie at the top of the checkout, where Caffe users look, and install inside the package.
CAFFE_FOLDERS = {"pysenti.prototxt": "prototxt", "pysenti.solvers": "solvers"}
X86_LINUX = "platform_machine == 'x86_64' and sys_platform == 'linux'"

setup(
    name="pysenti",
    version="0.3.1",
    description="Visual sentiment on Caffe's files: captions with a sentiment term, and classifiers",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    author="The pysenti authors",
    license="BSD-2-Clause",  # of the code; CREDITS.md has the terms of the shipped data and weights
    license_files=["LICENSE", "CREDITS.md", "CITATION.cff"],
    python_requires=">=3.8",
    packages=[*find_packages(include=["pysenti*", "data_tools*"]), *CAFFE_FOLDERS],
    package_dir=CAFFE_FOLDERS,
    package_data={"": ["*.prototxt", "templates/*", "words/*", "shipped/*/*"]},
    install_requires=[
        "aiohttp>=3.10.11",
        "charset-normalizer>=3.3",
        "click>=8.1",
        "filelock>=3.12",
        "h5py>=3.8",
        "huggingface-hub>=0.23",
        "ijson>=3.2",
        "imagehash>=4.3",
        "jinja2>=3.1",
        # Later lmdb releases install on Python 3.8 and then fail to import.
        "lmdb>=1.4,<2; python_version < '3.9'",
        "lmdb>=1.4; python_version >= '3.9'",
        "matplotlib>=3.7",
        "nltk>=3.8",
        "numpy>=1.22",
        "onnx>=1.16; python_version >= '3.9'",
        "onnxscript>=0.7; python_version >= '3.9'",
        "opencv-python-headless>=4.7",
        f"openvino>=2025.1; python_version >= '3.9' and {X86_LINUX}",
        "pandas>=2",
        "pillow>=10.1; python_version < '3.9'",
        "pillow>=11.3; python_version >= '3.9'",  # for AVIF
        "pillow-heif>=0.18",
        "platformdirs>=3",
        f"plyvel>=1.5; python_version >= '3.9' and python_version < '3.13' and {X86_LINUX}",  # has wheels
        "pooch>=1.8",
        # pycaffe, which stops at Python 3.8, has generated code that needs protobuf 3.
        "protobuf>=3.20,<4; python_version < '3.9'",
        "protobuf>=3.20; python_version >= '3.9'",
        "pyarrow>=14",
        "regex>=2023",
        "safetensors>=0.4",
        "scikit-learn>=1.3",
        "scipy>=1.10",
        "simplejpeg>=1.7",
        "textblob>=0.18",
        "tokenizers>=0.20; python_version >= '3.9'",
        "torch>=2.8; python_version >= '3.9'",
        "tqdm>=4.60",
        "wordsegment>=1.3",
        "xxhash>=3",
        "yarl>=1.15",
    ],
    extras_require={
        "demo": ["scikit-image"],
        "dev": ["mypy", "onnxruntime", "ruff", "selenium", "vaderSentiment"],
        "meteor": ["pycocoevalcap>=1.2"],
        "ontology": [
            "opencc>=1.1.7",
            "py-rattler>=0.30",  # for scripts/install_taggers.py
            "spacy>=3.8,<3.9",  # the taggers are made for one minor release
            "spacy-pkuseg>=1",
            "transformers>=4.45",
            "vaderSentiment>=3.3",
            "wordfreq>=3.1",
        ],
        "test": ["pytest>=8", "hypothesis>=6", "setuptools>=70.1"],
    },
    entry_points={"console_scripts": ["pysenti = pysenti.cli:main", "pysenti-data = data_tools.cli:main"]},
)
