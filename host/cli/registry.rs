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
        let named = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
        let docker = named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".docker")));
        Access {
            plain_http: self.plain_http,
            docker_config: docker.map(|folder| folder.join("config.json")),
            proxy: sprag_bundle::registry::Proxy::from_environment(),
        }
    }
}
