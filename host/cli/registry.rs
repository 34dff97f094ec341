//! How registries are reached.

use std::path::PathBuf;

use sprag_bundle::registry::Access;

#[derive(clap::Args)]
pub struct Remote {
    /// Use plain HTTP for a registry that is not on loopback. Passwords then travel in the clear
    #[arg(long)]
    plain_http: bool,
}

impl Remote {
    pub fn access(&self) -> Access {
        let variable = |name: &str| {
            [name.to_owned(), name.to_lowercase()]
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        };
        let docker =
            variable("DOCKER_CONFIG").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".docker")));
        Access {
            plain_http: self.plain_http,
            docker_config: docker.map(|folder| folder.join("config.json")),
            proxy: variable("HTTPS_PROXY"),
            no_proxy: variable("NO_PROXY").unwrap_or_default(),
        }
    }
}
