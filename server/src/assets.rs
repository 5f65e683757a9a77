//! The files that `build.rs` made, served under names that change with their content.

use axum::{
    Router,
    http::{HeaderMap, HeaderValue, header},
    response::{IntoResponse, Response},
    routing::get,
};

pub struct Asset {
    name: &'static str,
    media_type: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));

pub fn router() -> Router {
    [&STYLE, &SCRIPT, &WASM, &ICON].into_iter().fold(Router::new(), |router, asset| {
        router.route(&asset.url(""), get(move |headers: HeaderMap| async move { asset.serve(&headers) }))
    })
}

impl Asset {
    pub fn url(&self, base_path: &str) -> String {
        format!("{base_path}/assets/{}", self.name)
    }

    fn serve(&self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.media_type),
            (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
            (header::VARY, "accept-encoding"),
        ];
        // Browsers offer Brotli only over HTTPS and on loopback.
        let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if accepted.split(',').any(|encoding| encoding.trim() == "br") {
            (headers, [(header::CONTENT_ENCODING, HeaderValue::from_static("br"))], self.brotli).into_response()
        } else {
            (headers, self.plain).into_response()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASSES: &str = include_str!(concat!(env!("OUT_DIR"), "/classes.txt"));

    fn sheet() -> &'static str {
        str::from_utf8(STYLE.plain).unwrap()
    }

    #[test]
    fn every_class_in_use_has_a_rule() {
        let unescaped = sheet().replace('\\', "");
        let has_rule =
            |class| [" ", ":", "[", ",", ">"].iter().any(|end| unescaped.contains(&format!(".{class}{end}")));
        assert!(CLASSES.lines().count() > 100, "the scan found too few classes");
        assert_eq!(CLASSES.lines().filter(|class| !has_rule(*class)).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn only_the_tokens_name_a_colour() {
        let (_reset, rest) = sheet().split_once(include_str!("../../style/tokens.css")).unwrap();
        let literal = |line: &&str| ["#", "rgb(", "hsl(", "oklch("].iter().any(|colour| line.contains(colour));
        assert_eq!(rest.lines().filter(literal).collect::<Vec<_>>(), [""; 0]);
    }

    #[test]
    fn the_stylesheet_leaves_room_for_the_page_before_first_paint() {
        assert!(STYLE.brotli.len() < 15 * 1024, "{} bytes", STYLE.brotli.len());
    }

    #[test]
    fn brotli_goes_only_to_those_who_accept_it() {
        let encoding = |accepted| {
            let request = HeaderMap::from_iter([(header::ACCEPT_ENCODING, HeaderValue::from_static(accepted))]);
            STYLE.serve(&request).headers().get(header::CONTENT_ENCODING).cloned()
        };
        assert_eq!(encoding("gzip, deflate, br, zstd").unwrap(), "br");
        assert_eq!(encoding("gzip, deflate"), None);
    }
}
