//! Where this server is reached, and so which hosts and origins are its own.

use std::net::{IpAddr, SocketAddr};

use anyhow::ensure;
use axum::http::uri::Authority;
use url::Url;

use crate::commands::ServeArgs;

pub struct Site {
    /// Without a closing slash.
    pub url: String,
    /// Empty, or like `/agents`.
    pub base_path: String,
    /// Browsers share cookies between ports, so two Musters on one host need different names.
    pub cookie: String,
    listening_on: IpAddr,
    public_origin: Option<String>,
    hosts: Vec<String>,
}

impl Site {
    pub fn new(args: &ServeArgs, bound: SocketAddr) -> anyhow::Result<Self> {
        let public = args.public_url.as_ref();
        ensure!(
            public.is_none_or(|url| matches!(url.scheme(), "http" | "https")),
            "the public URL must start with http:// or https://"
        );
        let path = args.base_path.as_deref().or(public.map(Url::path)).unwrap_or_default();
        let base_path: String =
            path.trim().split('/').filter(|part| !part.is_empty()).map(|part| format!("/{part}")).collect();
        let plain = |c: char| c.is_ascii_alphanumeric() || "/-_".contains(c);
        ensure!(base_path.chars().all(plain), "the base path may hold only letters, digits, - and _");

        let public_origin = public.map(|url| url.origin().ascii_serialization());
        let local = if bound.ip().is_unspecified() { SocketAddr::from(([127, 0, 0, 1], bound.port())) } else { bound };
        let named =
            args.allow_host.iter().map(|host| host.trim()).chain(public.and_then(Url::host_str)).chain(["localhost"]);
        Ok(Self {
            url: public_origin.clone().unwrap_or_else(|| format!("http://{local}")) + &base_path,
            cookie: format!("muster_{}", bound.port()),
            listening_on: bound.ip(),
            hosts: named.filter_map(host_name).collect(),
            base_path,
            public_origin,
        })
    }

    /// Refusing other names defeats DNS rebinding.
    pub fn owns_host(&self, header: &str) -> bool {
        host_name(header).is_some_and(|name| match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) if ip.is_loopback() || ip == self.listening_on || self.listening_on.is_unspecified() => true,
            _ => self.hosts.contains(&name),
        })
    }

    /// The port counts: a server that an agent starts on this machine is another origin.
    pub fn owns_origin(&self, origin: &str, host: &str) -> bool {
        let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
            || self.public_origin.as_deref() == Some(origin)
    }
}

fn host_name(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().to_ascii_lowercase())
}
