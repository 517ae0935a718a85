# Pushing the tag release-X.Y.Z publishes the image, the tag vX.Y.Z and the package. See CONTRIBUTING.md.
name: Release

on:
  push:
    # A vX.Y.Z pushed by hand starts a run only to be told that it is the wrong tag. This workflow's own starts none.
    tags: ["release-[0-9]*", "v[0-9]*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

env:
  REGISTRY: ghcr.io

jobs:
  check:
    name: Check the tag and run the tests
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    outputs:
      version: ${{ steps.tag.outputs.version }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # for the earlier releases' tags
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version
      - name: Compare the tag, the version and the changelog
        id: tag
        run: |
          version=$(python3 scripts/release.py check "$GITHUB_REF_NAME")
          echo "version=$version" >> "$GITHUB_OUTPUT"
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # `act` is tested in a namespace
      - run: bash .ci/run
        env:
          PULL: "1" # build the image on its real base

  image:
    name: Publish the image
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write # the image
    outputs:
      image: ${{ steps.push.outputs.image }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build it and try it
        # The source label ties the image to this repository.
        run: |
          buildah build --tag soma-action --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          buildah run --isolation chroot "$(buildah from --pull-never soma-action)" -- /opt/soma/bin/python -I -m soma_action demo
      - name: Push it
        id: push
        run: |
          name=$REGISTRY/${GITHUB_REPOSITORY,,}
          buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<< "$TOKEN"
          buildah push --digestfile "$RUNNER_TEMP/digest" soma-action "docker://$name:$VERSION"
          echo "image=$name@$(cat "$RUNNER_TEMP/digest")" >> "$GITHUB_OUTPUT"
        env:
          TOKEN: ${{ github.token }}
          VERSION: ${{ needs.check.outputs.version }}

  package:
    name: Build the package
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
    outputs:
      commit: ${{ steps.build.outputs.commit }}
    env:
      IMAGE: ${{ needs.image.outputs.image }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version
      - name: Pull the image as a user's job will, without credentials
        run: |
          if ! buildah pull --quiet "$IMAGE"; then
            echo "::error::Cannot pull the image. Make its package public, then re-run the failed jobs."
            exit 1
          fi
      - name: Build the sdist, and the wheel from it
        id: build
        run: |
          commit=$(python3 scripts/release.py pin "$IMAGE")
          echo "commit=$commit" >> "$GITHUB_OUTPUT"
          python3 scripts/release.py stamp "$GITHUB_REPOSITORY"
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install --quiet --require-hashes --requirement requirements/release.txt
          "$RUNNER_TEMP/tools/bin/uv" build --no-build-isolation --python "$RUNNER_TEMP/tools"
      # Uploaded before the next step runs dependencies that are not pinned.
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: dist
          if-no-files-found: error
          overwrite: true
      - name: Try the wheel outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          tools/bin/uv venv --quiet user
          tools/bin/uv pip install --quiet --python user "$GITHUB_WORKSPACE"/dist/*.whl
          user/bin/soma demo
          git init --quiet project && cd project
          ../user/bin/soma init
          grep --fixed-strings "uses: $GITHUB_REPOSITORY@$COMMIT" .github/workflows/soma-verify.yml
        env:
          COMMIT: ${{ steps.build.outputs.commit }}

  publish:
    name: Publish the tag and the package
    needs: [check, image, package]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    environment: release
    permissions:
      contents: write # the tag vX.Y.Z
      id-token: write # trusted publishing
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version-file: .python-version
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: ${{ runner.temp }}/dist
      # The tag goes first, because the package names its commit and cannot be taken back.
      - name: Push the tag
        run: |
          python3 scripts/release.py pin "$IMAGE"
          git -c credential.helper='!gh auth git-credential' push origin "$COMMIT:refs/tags/v$VERSION"
          echo "\`uses: $GITHUB_REPOSITORY@$COMMIT # v$VERSION\`" >> "$GITHUB_STEP_SUMMARY"
        env:
          COMMIT: ${{ needs.package.outputs.commit }}
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ needs.image.outputs.image }}
          VERSION: ${{ needs.check.outputs.version }}
      - name: Publish the package
        run: |
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install --quiet --require-hashes --requirement requirements/release.txt
          "$RUNNER_TEMP/tools/bin/uv" publish --trusted-publishing always "$RUNNER_TEMP"/dist/*
