"""A small lockfile in each format, as its package manager lays it out.

VERSION, FILE, HASH and HOST are one package's version, the version in its file's name or wherever else the
format repeats it, its checksum and its host.
"""

import hashlib

NPM = """{
  "lockfileVersion": 3,
  "packages": {
    "": {"name": "app", "workspaces": ["web"], "dependencies": {"@acme/left": "^1.0.0"}},
    "web": {"version": "0.1.0", "optionalDependencies": {"fsevents": "*"}},
    "node_modules/web": {"resolved": "web", "link": true},
    "node_modules/@acme/left": {
      "version": "VERSION",
      "resolved": "https://HOST/@acme/left/-/left-FILE.tgz",
      "integrity": "sha512-HASH"
    }
  }
}
"""
NPM_1 = """{
  "lockfileVersion": 1,
  "dependencies": {
    "outer": {
      "version": "github:acme/outer#0123abc",
      "dependencies": {
        "alias": {
          "version": "npm:left@VERSION",
          "resolved": "https://HOST/left/-/left-FILE.tgz",
          "integrity": "sha512-HASH"
        }
      }
    }
  }
}
"""
PNPM = """lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      left: {specifier: ^1.0.0, version: VERSION(peer@2.0.0)}
      web: {specifier: 'workspace:*', version: 'link:web'}
packages:
  left@VERSION:
    resolution: {integrity: sha512-HASH, tarball: 'https://HOST/left/-/left-FILE.tgz'}
snapshots:
  left@VERSION(peer@2.0.0): {}
"""
PNPM_5 = """lockfileVersion: 5.4
packages:
  /@acme/left/VERSION_peer@2.0.0:
    resolution: {integrity: sha512-HASH}
"""
YARN_1 = """# yarn lockfile v1


"@acme/left@^1.0.0", "@acme/left@>= 1 < 2":
  version "VERSION"
  resolved "https://HOST/@acme/left/-/left-FILE.tgz"
  integrity sha512-HASH

app@^1.0.0:
  version "1.0.0"
  dependencies:
    "@acme/left" "^1.0.0"
"""
YARN = """__metadata:
  version: 8
  cacheKey: 10c0

"app@workspace:.":
  version: 0.0.0-use.local
  resolution: "app@workspace:."
  dependencies:
    left: "npm:^1.0.0"

"left@npm:^1.0.0":
  version: VERSION
  resolution: "left@npm:FILE"
  checksum: 10c0/HASH
"""
BUN = """{
  "lockfileVersion": 1,
  "workspaces": {"": {"name": "app,]", "dependencies": {"left": "^1.0.0",},},},
  "packages": {
    "web": ["web@workspace:web"],
    "left": ["left@VERSION", "https://HOST/left/-/left-FILE.tgz", {}, "sha512-HASH"],
  }
}
"""
CARGO = """version = 4

[[package]]
name = "app"
version = "0.1.0"
dependencies = ["left"]

[[package]]
name = "left"
version = "VERSION"
source = "sparse+https://HOST/index/"
checksum = "HASH"
"""
GO = """example.com/left vVERSION h1:HASH=
example.com/left vVERSION/go.mod h1:TheSameInEveryVersion=
"""
UV = """version = 1

[[package]]
name = "app"
source = { editable = "." }
dependencies = [{ name = "left-pad" }]

[[package]]
name = "left-pad"
version = "VERSION"
source = { registry = "https://index.example.com/simple" }
wheels = [{ url = "https://HOST/a/Left_Pad-FILE-py3-none-any.whl", hash = "sha256:HASH" }]
"""
POETRY = """[[package]]
name = "Left.Pad"
version = "VERSION"
files = [{file = "left_pad-FILE.tar.gz", hash = "sha256:HASH"}]

[package.source]
type = "legacy"
url = "https://HOST/simple"
"""
BUNDLER = """PATH
  remote: .
  specs:
    app (0.1.0)
      left (~> 1.0, >= 1.0.0)

GEM
  remote: https://HOST/
  specs:
    left (VERSION-x86_64-linux)

PLATFORMS
  x86_64-linux

DEPENDENCIES
  app!
  tzinfo-data

CHECKSUMS
  app (0.1.0)
  left (FILE-x86_64-linux) sha256=HASH

BUNDLED WITH
   2.6.2
"""
COMPOSER = """{
  "packages": [],
  "packages-dev": [
    {
      "name": "acme/left",
      "version": "vVERSION",
      "dist": {"type": "zip", "url": "https://HOST/left/zipball/HASH", "reference": "HASH", "shasum": ""},
      "notification-url": "https://index.example.com/downloads/"
    }
  ]
}
"""

# The lockfile's name, its manifest and its text.
FORMATS = {
    "npm": ("package-lock.json", "package.json", NPM),
    "npm-1": ("npm-shrinkwrap.json", "package.json", NPM_1),
    "pnpm": ("pnpm-lock.yaml", "package.json", PNPM),
    "pnpm-5": ("pnpm-lock.yaml", "package.json", PNPM_5),
    "yarn": ("yarn.lock", "package.json", YARN),
    "yarn-1": ("yarn.lock", "package.json", YARN_1),
    "bun": ("bun.lock", "package.json", BUN),
    "cargo": ("Cargo.lock", "Cargo.toml", CARGO),
    "go": ("go.sum", "go.mod", GO),
    "uv": ("uv.lock", "pyproject.toml", UV),
    "poetry": ("poetry.lock", "pyproject.toml", POETRY),
    "bundler": ("Gemfile.lock", "Gemfile", BUNDLER),
    "composer": ("composer.lock", "composer.json", COMPOSER),
}


def filled(template, version="1.0.0", *, file=None, content=None, host="packages.example.com"):
    """By default all of it agrees with `version`. The checksum is that of `content`."""
    checksum = hashlib.sha1((content or version).encode()).hexdigest()
    for key, value in {"VERSION": version, "FILE": file or version, "HASH": checksum, "HOST": host}.items():
        template = template.replace(key, value)
    return template
