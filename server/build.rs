//! Builds what the browser needs (WASM, its loader, CSS, the icon) and writes the table that `assets.rs` embeds.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const WASM_TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let release = env::var("PROFILE")? == "release";
    for input in ["app", "frontend", "style", "crates/model", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    let classes = classes_in(&root.join("app/src"))?;
    fs::write(out.join("classes.txt"), &classes)?;
    // Clippy has an output folder of its own and makes no binary, so it needs no WASM.
    let linting = env::var("RUSTC_WORKSPACE_WRAPPER").is_ok_and(|wrapper| wrapper.contains("clippy-driver"));
    let (script, wasm) = if linting { Default::default() } else { bind(&compile(&root, &out, release)?, &out)? };

    let mut table = String::new();
    for (constant, extension, media_type, bytes) in [
        ("STYLE", "css", "text/css; charset=utf-8", stylesheet(&root.join("style"), &classes)?.into_bytes()),
        ("SCRIPT", "js", "text/javascript; charset=utf-8", script),
        ("WASM", "wasm", "application/wasm", wasm),
        ("ICON", "svg", "image/svg+xml", fs::read(root.join("style/icon.svg"))?),
    ] {
        let mut packed = Vec::new();
        let quality = if release { 11 } else { 1 };
        let parameters = brotli::enc::BrotliEncoderParams { quality, ..Default::default() };
        brotli::BrotliCompress(&mut bytes.as_slice(), &mut packed, &parameters)?;

        let name = format!("muster-{}.{extension}", hex::encode(&Sha256::digest(&bytes)[..8]));
        let (plain, brotli) = (out.join(format!("muster.{extension}")), out.join(format!("muster.{extension}.br")));
        fs::write(&plain, bytes)?;
        fs::write(&brotli, packed)?;
        table += &format!(
            "pub static {constant}: Asset = Asset {{ name: {name:?}, media_type: {media_type:?}, \
             plain: include_bytes!({plain:?}), brotli: include_bytes!({brotli:?}) }};\n"
        );
    }
    Ok(fs::write(out.join("assets.rs"), table)?)
}

fn compile(root: &Path, out: &Path, release: bool) -> Result<PathBuf> {
    // The outer build holds the lock on its own target folder. `out` is `<target>/<profile>/build/<package>/out`.
    let target = out.ancestors().nth(4).context("OUT_DIR is not inside a target folder")?.join("wasm");
    let (profile, folder) = if release { ("wasm-release", "wasm-release") } else { ("dev", "debug") };
    // Hydration needs both sides to agree on this flag, and `cargo install --git` does not read .cargo/config.toml.
    let erased = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
    let status = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args(["build", "--locked", "--package", "muster-frontend", "--target", WASM_TARGET, "--profile", profile])
        .arg("--target-dir")
        .arg(&target)
        .env("CARGO_ENCODED_RUSTFLAGS", if erased { "--cfg\x1ferase_components" } else { "" })
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(
        status.success(),
        "The WASM build failed. If its target is missing, run `rustup target add {WASM_TARGET}`."
    );
    Ok(target.join(WASM_TARGET).join(folder).join("muster_frontend.wasm"))
}

/// The JavaScript loader and the module that it loads.
fn bind(module: &Path, out: &Path) -> Result<(Vec<u8>, Vec<u8>)> {
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(module)
        .out_name("bound")
        .web(true)?
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(out)?;
    Ok((fs::read(out.join("bound.js"))?, fs::read(out.join("bound_bg.wasm"))?))
}

/// Every class in a `class="…"` or `class=("…", condition)` attribute, one a line.
fn classes_in(sources: &Path) -> Result<String> {
    let mut classes = BTreeSet::new();
    for entry in walkdir::WalkDir::new(sources) {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(path)?;
            let values = source.split("class=").skip(1);
            let literals =
                values.filter_map(|value| value.trim_start_matches('(').strip_prefix('"')?.split('"').next());
            classes.extend(literals.flat_map(str::split_whitespace).map(|class| format!("{class}\n")));
        }
    }
    Ok(classes.into_iter().collect())
}

fn stylesheet(style: &Path, classes: &str) -> Result<String> {
    let mut config = encre_css::Config::from_file(style.join("encre.toml"))?;
    let mut sheet = encre_css::generate([], &config);
    for file in ["tokens.css", "kit.css", "transcript.css", "review.css"] {
        sheet += &fs::read_to_string(style.join(file))?;
    }
    config.preflight = encre_css::Preflight::new_none();
    Ok(sheet + &encre_css::generate([classes], &config))
}
