//! Everyday places of a secret, and everyday text that only resembles them. `§` stands for the secret.

use super::*;

/// Each form that does not come out with just its secret replaced.
fn missed(forms: &[&str], secrets: &[&str], redact: impl Fn(&str) -> String) -> Vec<String> {
    let cases = forms.iter().flat_map(|form| secrets.iter().map(move |secret| (form, secret)));
    let wrong = cases.filter_map(|(form, secret)| {
        let redacted = redact(&form.replace('§', secret));
        (redacted != form.replace('§', &placeholder(secret))).then(|| format!("{secret} in {redacted:?}"))
    });
    wrong.collect()
}

#[track_caller]
fn assert_all_replaced(forms: &[&str], secrets: &[&str]) {
    let wrong = missed(forms, secrets, |text| redactor().text(text).into_owned());
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_password_in_a_settings_file_may_look_like_anything() {
    let forms = [
        "db:\n  password: §\n  user: app",
        "  POSTGRES_PASSWORD: §",
        "password = §\r\n",
        "password: § # rotated in May",
        "password: |\n  §\n",
        "spring.datasource.password=§",
        "- name: DB_PASSWORD\n  value: §",
        "DB_PASSWORD_PROD=§",
        "<password>§</password>",
        "<add key=\"ClearTextPassword\" value=\"§\" />",
        "variable \"db_password\" {\n  default = \"§\"\n}",
        "machine example.org login me password §",
        "requirepass §",
        "ENV DB_PASSWORD §",
        "db.example.org:5432:app:me:§",
        "*:*:*:me:§",
        "DATABASE_URL=postgres://app:§@db.example.org/app",
        "apiVersion: v1\ndata:\n  url: §\nkind: Secret\nmetadata:\n  name: shop2024",
        "define('DB_PASSWORD', '§');",
        "os.environ.get(\"DB_PASSWORD\", \"§\")",
        "process.env.DB_PASSWORD || '§'",
        "const DB_PASSWORD: &str = \"§\";",
        "ALTER USER app WITH PASSWORD '§';",
        "CREATE USER a IDENTIFIED WITH caching_sha2_password BY '§';",
    ];
    let passwords =
        ["correcthorsebattery", "Blue_Horse_2291", "Blue.Horse.2292", "Zq7made$Up9#Kd", "p@ss&w0rd;1!"];
    assert_all_replaced(&forms, &passwords);
}

#[test]
fn a_token_is_known_by_its_name_or_place() {
    let forms = [
        "{\"name\": \"API_TOKEN\", \"value\": \"§\"}",
        "SECRET_KEY_BASE=§",
        "API_KEY_2=§",
        "STRIPE_SECRET_EU=§",
        "mailgun_key: §",
        "    client-key-data: §",
        "Cookie: theme=dark; sessionid=§",
        "Set-Cookie: session=§; Path=/; HttpOnly",
        "https://x.example.org/b?sv=2024&sig=§",
        "https://x.example.org/maps?key=§&q=a",
        "Server=db;Password=§;Encrypt=true",
        "app:§@tcp(db:3306)/shop",
        "${API_TOKEN:-§}",
        "client.setApiKey(\"§\")",
        "**API key:** `§`",
        "| Password | § |",
        "The password for admin is §.",
        "ansible_become_pass: §",
        "New password:\n\n    §\n",
        "vault login §",
        "req.SetBasicAuth(\"admin\", \"§\")",
        "security add-generic-password -s app -w §",
        "smtp.login(\"me@example.org\", \"§\")",
        "<key>APIKey</key>\n<string>§</string>",
    ];
    assert_all_replaced(&forms, &[&random(24), &random(40)]);
    assert_all_replaced(&["\"auth\": \"§\"", "Authorization: Basic §"], &["dXNlcjpwYXNz"]);
    assert_all_replaced(
        &["tls: §\n"],
        &[&format!("LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQ{}", random(90))],
    );
    assert_all_replaced(&["/bot1234567890:§/send"], &[&format!("AA{}", random(33))]);
    // Base64 of base64 is too regular to look random.
    assert_all_replaced(
        &["    client-key-data: §"],
        &["TFMwdExTMUNSVWRKVGlCdFlXUmxJSFZ3SUdadmNpQmhJSFJsYzNRPQ"],
    );
    assert_all_replaced(&["use § here"], &[&format!("abc8Q~{}", random(34))]);
}

#[test]
fn a_command_loses_its_secret_and_nothing_else() {
    let forms = [
        "aws configure set aws_secret_access_key §",
        "docker login -u me -p § registry.example.org",
        "docker login -u me \\\n  -p '§' registry.example.org",
        "echo § | docker login -u me --password-stdin",
        "echo 'me:§' | chpasswd",
        "htpasswd -bc logins admin §",
        "smbclient //srv/share -U me%§",
        "redis-cli -a § ping",
        "sqlcmd -S db -U sa -P \"§\"",
        "openssl enc -aes-256-cbc -pass pass:§ -in a",
        "gh secret set DEPLOY_TOKEN --body §",
        "npm config set //registry.example.org/:_authToken §",
        "curl -b 'sid=§' https://example.org",
        "psql -c \"ALTER USER app WITH PASSWORD '§'\"",
        "export API_KEY=§ && ./run §",
    ];
    let wrong = missed(&forms, &[&random(24), "hunter2hunter3"], |text| command(&redactor(), text));
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn fields_of_json_name_each_other() {
    let shape = |secret: &str| json!([{"Name": "db_password", "Value": secret}, {"Cookie": format!("a=1; b={secret}")}]);
    let mut value = shape("hunter2hunter3");
    redactor().value(&mut value);
    assert_eq!(value, shape(&placeholder("hunter2hunter3")));
}

#[test]
fn code_and_prose_about_secrets_stay() {
    let texts = [
        "password: string",
        "    password: SecretStr\n",
        "  password: hashedPassword\n}",
        "password = args.password",
        "self.password = password",
        "password: ${{ secrets.DB_PASSWORD }}",
        "password: !vault |",
        "password: &str",
        "Password: Incorrect",
        "\"password\": \"Enter your password\"",
        "[\"password\", \"username2\"]",
        "--- PASS: TestB64Url2HexV3 (0.00s)",
        "render_pass = shadow2d",
        "token_file: 3f786850e387550fdab836ed7e6dc881",
        "password hashing uses argon2id, and the password reset2 flow",
        "primary_key: 3f786850-e387-550f-dab8-36ed7e6dc881",
        "max_tokens: 1024000000",
        "docker run --name mongo -p 27017:27017 mongo",
        "mysql -u app -p shop2024",
        "postgres://app:$DB_PASSWORD@db/app postgres://app:${PW}@db/app",
        "docker://alpine:latest@sha256:3f786850",
        "src/a.rs:5432:10:warning:unused1",
        "Set-Cookie: theme=dark; Domain=app2.example.org",
    ];
    let changed: Vec<_> =
        texts.iter().map(|text| redactor().text(text)).filter(|it| it.contains(PREFIX)).collect();
    assert!(changed.is_empty(), "\n{}", changed.join("\n"));
}

/// The figures of `docs/secrets.md`. No matcher was fitted to the forms in this file, so keep it that way.
#[test]
fn most_forms_that_no_matcher_was_made_for_lose_their_secret() {
    let forms = include_str!("untuned.txt").lines().map(|form| form.replace("\\n", "\n"));
    let replaced = |secret: &str| {
        forms.clone().filter(|form| !redactor().text(&form.replace('§', secret)).contains(secret)).count()
    };
    assert_eq!([forms.clone().count(), replaced(&random(32)), replaced("Tulip-garden42")], [40, 34, 28]);
}
